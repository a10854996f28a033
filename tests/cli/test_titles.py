"""Which column `--titles` shows."""

from pathlib import Path

import pytest

import latentia as lt
from command_line import CommandLine

ASK = "predict model 1 3 --titles t.csv"


@pytest.fixture
def cli(tmp_path, monkeypatch, capfd):
    monkeypatch.chdir(tmp_path)
    lt.Baseline().fit(lt.Ratings([1, 1, 2], [3, 4, 5], [1, 2, 3])).save("model")
    return CommandLine(capfd)


@pytest.mark.parametrize(
    "text",
    [
        "article_id,product_code,prod_name / 3,108,Tea / 4,109,Jam / 5,110,Mug",
        "article_id,ref,added,Bezeichnung / 3,A-1,31.01.2024,Tea / 4,A-2,01.02.2024,Jam",
        "item,brand_name,label / 3,Acme,Tea / 4,Acme,Jam / 5,Acme,Mug",
        "item,description,prod_name / 3,A hot drink,Tea / 4,A spread,Jam",
        ",listing,name / 0,5,Mug / 1,4,Jam / 2,3,Tea",
    ],
)
def test_the_name_is_the_title(cli, text):
    Path("t.csv").write_text(text.replace(" / ", "\n"))
    assert cli.rows(ASK)[0]["title"] == "Tea"


def test_two_names_are_a_question_that_an_option_answers(cli):
    Path("t.csv").write_text("item,name_de,name_en,code\n3,Tee,Tea,108\n4,Tasse,Mug,109\n")
    assert "could be 'name_de' or 'name_en': choose with --title-column" in cli(ASK, 1).err
    assert cli.rows(f"{ASK} --title-column name_en")[0]["title"] == "Tea"
    assert cli.rows(f"{ASK} --title-column code")[0]["title"] == "108"
    assert "'name_en' or 'code'" in cli(f"{ASK} --title-column name", 1).err
    assert "needs --titles" in cli("predict model 1 3 --title-column name", 2).err
