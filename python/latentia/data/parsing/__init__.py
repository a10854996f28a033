"""From what users bring, such as frames, matrices and text, to columns of plain values."""
