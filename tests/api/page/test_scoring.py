"""Scored rows are the user's own file, with the predictions added."""

import csv
import io

import python_calamine
import xlsxwriter
from playwright.sync_api import expect

TRAINING = "amount,y\n1,low\n2,low\n900,high\n950,high\n"


def fitted(analyst, table=TRAINING):
    analyst.open_table(table)
    analyst.fit(Penalty="0.1")


def test_every_cell_of_the_saved_file_is_as_it_was_uploaded(analyst):
    countries, codes = ("NA", "FR", "null", ""), ("176E3", "0012", "1e5", "-7")
    uploaded = [["account", "country", "code", "phone", "note", "amount"]] + [
        [
            f"4000123412341{at:05}",
            countries[at % 4],
            codes[at % 4],
            f"+44 20 {at:04}",
            ' says "no",\nand  leaves ',
            ("753.10", "0.50", "1000.00")[at % 3],
        ]
        for at in range(300)
    ]
    text = io.StringIO()
    csv.writer(text).writerows(uploaded)
    fitted(analyst)
    analyst.give("Choose rows to score", text.getvalue(), "accounts.csv")
    content = analyst.saved("Save the scored rows").decode("utf-8-sig")
    saved = list(csv.reader(io.StringIO(content, newline="")))
    assert [row[:6] for row in saved] == uploaded
    assert [row[6] for row in saved] == ["prediction", *["high", "low", "high"] * 100]


def test_a_sheet_is_chosen_named_and_saved_as_a_workbook(analyst):
    content, rows = io.BytesIO(), [["account", "amount"], ["400012341234123456", 940.5]]
    with xlsxwriter.Workbook(content) as book:
        for name, cells in (("notes", [["a", "b"], [1, 2], [3, 4]]), ("april", rows)):
            sheet = book.add_worksheet(name)
            for at, row in enumerate(cells):
                sheet.write_row(at, 0, row)
    fitted(analyst)
    analyst.field("Choose rows to score").focus()
    analyst.give("Choose rows to score", content.getvalue(), "book.xlsx")
    expect(analyst.alert).to_contain_text('no column "amount"')
    expect(analyst.field("Choose rows to score")).to_be_focused()
    analyst.field("Sheet").press("ArrowDown")
    expect(analyst.card("Score new rows")).to_contain_text("1 row of book.xlsx, sheet april")
    expect(analyst.field("Sheet")).to_be_focused()
    saved = io.BytesIO(analyst.saved("Save the scored rows"))
    sheet = python_calamine.CalamineWorkbook.from_filelike(saved).get_sheet_by_name("april")
    assert [row[:3] for row in sheet.to_python()] == [[*rows[0], "prediction"], [*rows[1], "high"]]


def test_new_dates_are_read_as_the_fit_read_its_own(analyst):
    fitted(analyst, "day,y\n01/15/2024,early\n02/20/2024,early\n10/17/2024,late\n11/25/2024,late\n")
    analyst.give("Choose rows to score", "day,n\n01/12/2024,1\n12/01/2024,2\n")
    shown = analyst.card("Score new rows").locator("tbody td:nth-child(2)")
    expect(shown).to_have_text(["early", "late"])
