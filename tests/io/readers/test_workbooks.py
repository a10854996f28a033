"""Sheets, and ids that a workbook cannot hold."""

import pandas as pd
import pytest

import latentia as lt
from command_line import CommandLine

pytest.importorskip("python_calamine")
pytest.importorskip("openpyxl")
ROWS = pd.DataFrame({"user": [1, 2, 3], "item": [7, 8, 7], "rating": [4, 5, 3]})


@pytest.fixture
def book(tmp_path):
    def write(**sheets):
        with pd.ExcelWriter(tmp_path / "a.xlsx") as writer:
            for name, frame in sheets.items():
                frame.to_excel(writer, sheet_name=name, index=False)
        return tmp_path / "a.xlsx"

    return write


@pytest.mark.parametrize("read", [lt.read_ratings, lt.read_features])
def test_long_ids_are_refused_unless_they_are_text(book, read):
    users = [1234567890123456, 1234567890123457, "guest"]
    with pytest.raises(lt.DataError, match=r"may have been rounded .* as text"):
        read(book(rows=ROWS.assign(user=users)))
    found = read(book(rows=ROWS.assign(user=list(map(str, users)))))
    found = found.users.tolist() if read is lt.read_ratings else found["id"].to_pylist()
    assert found == list(map(str, users))


def test_a_cover_sheet_is_passed_over(book):
    path = book(Cover=pd.DataFrame({"Our ratings": ["January"]}), Rows=ROWS)
    with pytest.warns(lt.DataWarning, match="only 'Rows' of .*'Cover'.*sheet="):
        assert lt.read_ratings(path).values.tolist() == [4, 5, 3]


@pytest.mark.filterwarnings("error::latentia.DataWarning")
def test_a_sheet_is_chosen_by_name_or_position(book, tmp_path, capfd):
    path = book(**{"2023": ROWS[:1], "2024": ROWS})
    for sheet in "2024", 2024, 1:
        assert len(lt.read_ratings(path, sheet=sheet)) == 3
        assert len(lt.read_interactions(path, sheet=sheet, weight=False)) == 3
        assert len(lt.read_features(path, sheet=sheet)) == 3
    cli, train = CommandLine(capfd), f"train '{path}' -m baseline -o '{tmp_path / 'model'}'"
    assert "3 users" in cli(f"{train} --sheet 2024").err
    assert "--sheet 'x' is none of its sheets ['2023', '2024']" in cli(f"{train} --sheet x", 1).err
    with pytest.raises(lt.DataError, match="sheet= is for workbooks"):
        lt.read_ratings(tmp_path / "a.csv", sheet=0)


@pytest.mark.filterwarnings("ignore::latentia.DataWarning")
def test_an_error_in_the_first_of_several_sheets_names_the_others(book):
    path = book(Cover=pd.DataFrame({"Report": ["Pages"], "Sales": [3]}), Rows=ROWS)
    with pytest.raises(lt.DataError, match=r"'Rows'.*sheet="):
        lt.read_ratings(path)
