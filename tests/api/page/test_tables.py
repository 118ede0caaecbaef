"""From a table to a tree."""

import csv
import io
import random
import re

import pytest
import xlsxwriter
from playwright.sync_api import expect

import exactree

MARKUP = "<img src=x onerror=alert(1)>"


def churn(rows=200, seed=0):
    """Those who call more than three times leave, but for one in ten. Early ids leave too."""
    chance, lines = random.Random(seed), ["customer_id,joined,plan,calls,churned"]
    for at in range(rows):
        calls, plan = chance.randrange(8), chance.choice(["basic", "plus"])
        leaves = (calls > 3) != (chance.random() < 0.1) or at < 15
        day = f"2024-{chance.randint(1, 12):02}-{chance.randint(1, 28):02}"
        lines.append(f"{1000 + at},{day},{plan},{calls},{'yes' if leaves else 'no'}")
    return "\n".join(lines)


def test_a_table_is_fitted_browsed_scored_and_reported(analyst):
    analyst.open_table(churn(), "churn.csv")
    expect(analyst.card("The question")).to_contain_text(
        "customer_id is left out, because it is an id"
    )
    expect(analyst.field("Type of joined").locator(":checked")).to_have_text("Date")
    expect(analyst.card("The first rows").locator("tbody tr").first).to_contain_text("1000")
    analyst.fit()
    expect(analyst.answer).to_contain_text(re.compile(r"On new rows, .* be right 8\d(\.\d)?% of"))
    expect(analyst.answer.locator("thead th")).to_contain_text(["Such a tree", "CART", "Always"])
    expect(analyst.card("What is proven")).to_contain_text(
        re.compile("Proven best.*training rows.*shortlist")
    )
    tree = exactree.parse(analyst.saved("Save the tree"))
    assert ("calls" in tree.tested, "customer_id" in tree.tested) == (True, False)

    analyst.give("Choose rows to score", churn(50, seed=1), "april.csv")
    expect(analyst.card("Score new rows")).to_contain_text("On 50 rows")
    scored = list(
        csv.DictReader(io.StringIO(analyst.saved("Save the scored rows").decode("utf-8-sig")))
    )
    rows = {"calls": [int(r["calls"]) for r in scored]} | {
        n: [r[n] for r in scored] for n in ("joined", "plan")
    }
    assert [row["prediction"] for row in scored] == tree.predict(rows).tolist()
    assert [float(row["probability of yes"]) for row in scored] == tree.predict_proba(rows)[
        :, 1
    ].tolist()
    assert scored[-1]["customer_id"] == "1049"

    analyst.choose("Also report on each group of", "plan")
    report = analyst.report()
    for part in ("report: churned", "Training rows churn.csv", "Held-out rows: 50 of april.csv"):
        assert part in report
    for part in (
        "Proven by the solver",
        "CART",
        "Each group of plan",
        "Calibration, on the held-out",
    ):
        assert part in report

    analyst.press("Browse smaller and larger trees")
    expect(analyst.card("Choose a tree")).to_be_visible()
    analyst.give("Choose rows to score", churn(50, seed=1), "april.csv")
    expect(analyst.card("Score new rows")).to_contain_text("On 50 rows")
    analyst.field("Tree", exact=True).press("Home")
    expect(analyst.answer).to_contain_text("With 1 leaf")
    analyst.press("Next")
    expect(analyst.card("Score new rows")).to_contain_text("50 rows of april.csv")
    analyst.page.reload()
    expect(analyst.find(".leaf")).to_have_count(2)
    assert "when each leaf costs from" in analyst.report()
    analyst.page.go_back()
    analyst.choose("Margin", "Within 2%")
    analyst.press("Browse the alternatives")
    expect(analyst.answer).to_contain_text("within 2% of the best")
    expect(analyst.find(".bars li", has_text="calls")).to_contain_text("100%")


def test_prices_are_a_number_and_not_labels(analyst):
    chance = random.Random(0)
    areas = [chance.randrange(40, 200) for _ in range(120)]
    analyst.open_table(
        "\n".join(["area,price", *(f"{a},{1000 * a + chance.randrange(9000)}" for a in areas)])
    )
    expect(analyst.field("It is").locator(":checked")).to_have_text("A number")
    analyst.choose("It is", "A label")
    expect(analyst.card("The question")).to_contain_text("will be a label of its own")
    analyst.choose("It is", "A number")
    analyst.fit(Most_leaves=4)
    expect(analyst.answer).to_contain_text(
        re.compile(r"4 leaves to explain 9\d(\.\d)?% of the variance")
    )
    expect(analyst.find(".leaf").first).to_contain_text("spread")


def test_a_label_that_is_spelled_in_two_ways_is_warned_of(analyst):
    analyst.open_table(churn().replace(",yes", ",YES", 1).replace(",no", ",maybe", 1))
    expect(analyst.card("The question")).to_contain_text('churned has both "YES" and "yes"')


def test_columns_are_left_out_kept_and_retyped_and_the_form_outlasts_a_reload(analyst, api):
    analyst.open_table(churn())
    analyst.field("Use joined").uncheck()
    analyst.field("Use customer_id").check()
    analyst.choose("Type of calls", "Category")
    expect(analyst.card("The question")).to_contain_text("customer_id is used, although")
    analyst.fit(Most_leaves=3)
    expect(analyst.answer).to_be_visible()
    chosen = api.job(analyst.page.url.rpartition("/")[2])["result"]["chosen"]
    assert (chosen["ignore"], chosen["types"]["calls"]) == (["joined"], "categorical")
    analyst.page.go_back()
    analyst.page.reload()
    expect(analyst.field("Use joined")).not_to_be_checked()


def test_rules_reach_the_fit_and_are_checked_in_the_report(analyst):
    analyst.open_table(churn())
    analyst.unfold("Rules")
    analyst.tick("Never falls with", "calls")
    analyst.choose("Fair to the groups of", "plan")
    analyst.field("Widest gap").fill("10")
    analyst.field("Most columns").fill("1")
    analyst.fit(Penalty="0.02", Most_levels=2)
    expect(analyst.answer).to_contain_text("No rows were held out")
    expect(analyst.card("What is proven")).to_contain_text("never changes from yes as calls grows")
    rules = exactree.parse(analyst.saved("Save the tree")).rules
    assert rules["fairness"] == {"column": "plan", "measure": "parity", "gap": 0.1}
    assert (rules["monotone"], rules["max_columns"]) == ({"calls": {"yes": "increasing"}}, 1)
    assert analyst.report().count("Holds.") == 4


def test_a_certificate_of_a_fit_is_saved_and_checked(analyst):
    analyst.open_table("age,buys\n23,no\n30,no\n41,yes\n58,yes\n")
    analyst.unfold("Expert options")
    analyst.field("Penalty").fill("0.1")
    analyst.field("With a certificate").check()
    analyst.fit()
    assert exactree.verify(analyst.saved("Save the certificate")).optimal
    assert "Checked from a certificate" in analyst.report()


def test_a_workbook_s_sheet_is_shown_and_can_be_changed(analyst):
    content = io.BytesIO()
    with xlsxwriter.Workbook(content) as book:
        for name in ("north", "south"):
            sheet = book.add_worksheet(name)
            for at, row in enumerate(
                [("x", f"{name}_buys"), *((x, "ab"[x > 2]) for x in range(6))]
            ):
                sheet.write_row(at, 0, row)
    analyst.open_table(content.getvalue(), "shops.xlsx")
    expect(analyst.field("Sheet").locator(":checked")).to_have_text("north")
    analyst.field("Sheet").press("ArrowDown")
    expect(analyst.field("Column to predict").locator(":checked")).to_have_text("south_buys")
    expect(analyst.field("Sheet")).to_be_focused()
    analyst.fit(Penalty="0.1")
    expect(analyst.answer).to_contain_text("2 leaves is right for 100% of the 6 rows")
    expect(analyst.find("h1")).to_contain_text("shops.xlsx, sheet south")


def test_a_decimal_mark_that_is_in_doubt_is_asked_for(analyst):
    analyst.give("Choose a table", "x;y\n1,234;a\n2,345;b\n")
    expect(analyst.alert).to_contain_text("decimal")
    analyst.choose("Decimal mark", "Comma: 1.234,5")
    analyst.press("Read it again")
    expect(analyst.card("The first rows").locator("td").first).to_have_text("1.234")


@pytest.mark.parametrize("name", [MARKUP, "__proto__", "=1+1"])
def test_users_text_stays_text(analyst, name):
    rows = f"{name},y\n1,{name}\n2,{name}\n7,b\n9,b\n"
    analyst.open_table(rows, f"{MARKUP}.csv")
    analyst.fit(Penalty="0.1")
    expect(analyst.find(".test")).to_have_text(f"if {name} ≤ 4")
    analyst.unfold("Try one row")
    analyst.field(name, exact=True).fill("1")
    expect(analyst.card("The tree").get_by_role("status")).to_contain_text(f"says {name}")
    analyst.give("Choose rows to score", rows)
    first = analyst.saved("Save the scored rows").decode("utf-8-sig").split("\n")[1]
    assert first.split(",")[1:3] == [name, f"'{name}" if name[0] == "=" else name]
    assert analyst.find("main img:not(.charts img)").count() == 0
    assert b"<img" not in analyst.saved("Save the report")


def test_a_rule_keeps_its_meaning_and_names_its_label_under_every_loss(analyst):
    analyst.open_table(churn())
    analyst.unfold("Rules")
    analyst.choose("Label of interest", "no")
    analyst.tick("Never rises with", "calls")
    for expert, rule in (
        ({}, "The chance of no never rises"),
        ({"Penalty": "0.02", "Most_levels": 2}, "The label never changes to no"),
    ):
        analyst.fit(**expert)
        expect(analyst.card("What is proven")).to_contain_text(f"{rule} as calls grows.")
        tree = exactree.parse(analyst.saved("Save the tree"))
        rows = {"calls": [0, 7], "plan": ["basic"] * 2, "joined": ["2024-06-01"] * 2}
        assert tree.predict(rows).tolist() == ["no", "yes"]
        analyst.page.go_back()


def test_a_fairness_rule_is_priced_beside_a_fit_that_may_test_its_column(analyst):
    lines = [f"{at % 7},{'ab'[at % 2]},{'yes' if at % 2 else 'no'}" for at in range(140)]
    analyst.open_table("\n".join(["noise,group,y", *lines]))
    analyst.unfold("Rules")
    analyst.choose("Fair to the groups of", "group")
    analyst.fit()
    price = r"Under the rules, on new rows, beside a fit with none: accuracy [3-5]\S+ against 100%"
    expect(analyst.answer).to_contain_text(re.compile(price))
    assert re.search(price, analyst.report())


def test_weighted_labels_show_the_rows_real_share(analyst):
    lines = [f"{at % 2},{'bad' if at % 10 == 1 else 'good'}" for at in range(100)]
    analyst.open_table("\n".join(["late,y", *lines]))
    analyst.unfold("Expert options")
    analyst.field("Penalty").fill("0.01")
    analyst.field("Weigh the labels equally").check()
    analyst.fit()
    analyst.unfold("Try one row")
    analyst.choose("late", "true")
    said = analyst.card("The tree").get_by_role("status")
    expect(said).to_contain_text(re.compile("says bad.*50 training rows: 80% good.*were weighted"))
    expect(said).not_to_contain_text("with probability")


def test_keys_in_a_list_of_columns_choose_nothing_until_one_is_ticked(analyst):
    analyst.open_table(churn())
    analyst.unfold("Rules")
    group = analyst.page.get_by_role("group", name="Never falls with")
    group.locator("summary").focus()
    for key in ("ArrowDown", "c", "Enter", "ArrowDown", "j"):
        analyst.page.keyboard.press(key)
    expect(group.get_by_label("calls")).to_be_visible()
    expect(group.locator("summary")).to_have_text("None")
    for key in ("Tab", "Tab", "Space"):
        analyst.page.keyboard.press(key)
    expect(group.locator("summary")).to_have_text("calls")


def test_percentages_are_numbers_and_ids_are_called_ids(analyst):
    lines = [f"{at:06},{10**17 + 7 * at},{at}%,{'ab'[at > 60]}" for at in range(100)]
    analyst.open_table("\n".join(["member,account,usage,y", *lines]))
    expect(analyst.field("Type of usage").locator(":checked")).to_have_text("Percentage")
    expect(analyst.card("The question")).to_contain_text("member is left out, because it is an id")
    expect(analyst.find("main")).not_to_contain_text(re.compile("holds text|type real"))
    analyst.fit(Penalty="0.1")
    expect(analyst.find(".test")).to_have_text(re.compile(r"if usage ≤.60\S*%"))
    expect(analyst.answer).to_contain_text("with 0 errors")
    expect(analyst.card("What is proven")).to_contain_text("this tree's is 0.2")
