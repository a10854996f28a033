"""Files in and out: delimited text, Parquet, model files, and atomic writes."""
