"""The verbs that write a model in another form."""

import base64
from typing import Any, Literal

from pydantic import Field

from exactree.formats import exporters
from exactree.model.feature import Value
from exactree.model.forest import Model
from exactree.problem.options import Settings
from exactree.problem.results import Facts
from exactree.reporting.page import HtmlReport, ReportOptions
from exactree.verbs.verb import MODEL, Input, Verb


class ExportOptions(Settings):
    format: exporters.FileFormat = Field(
        "json", description="json is the tree file, and alone takes a forest too."
    )
    returns: exporters.Returns = Field(
        "label", description="What it gives for a row: the label, a probability, or the leaf."
    )
    positive: Value | None = Field(
        None, description="The label whose probability it gives. Default: the last when sorted."
    )
    dialect: exporters.Dialect = Field("standard", description="The database that runs the SQL.")


class Exported(Facts):
    format: exporters.FileFormat
    encoding: Literal["text", "base64"] = Field(description="How `content` holds the file.")
    content: str

    def __bytes__(self) -> bytes:
        return self.content.encode() if self.encoding == "text" else base64.b64decode(self.content)


def export(model: Model, format: exporters.FileFormat = "json", **options: Any) -> Exported:
    written = exporters.export(model, format=format, **options)
    if isinstance(written, str):
        return Exported(format=format, encoding="text", content=written)
    return Exported(format=format, encoding="base64", content=base64.b64encode(written).decode())


VERBS = (
    Verb(
        "export",
        "Write a model as a tree file, or a tree as code, rules, a drawing, PMML or ONNX.",
        "exactree.verbs.exporting:export",
        (MODEL,),
        ExportOptions,
        Exported,
        {"model": "p(q(1,0),0)", "format": "sql"},
        "tree.json --format sql",
    ),
    Verb(
        "report",
        "Write one HTML page about a tree or a forest, for a reviewer.",
        "exactree:report",
        (
            MODEL,
            Input("results", "document", "The solver's results about it.", required=False),
            Input("certificate", "document", "What is proven about it.", required=False),
            Input("data", "table", "Rows on which to describe it.", required=False),
            Input("held_out", "table", "Rows that it has never seen.", required=False),
        ),
        ReportOptions,
        HtmlReport,
        {"model": "p(q(1,0),0)"},
        "tree.json --certificate proof.json -o report.html",
    ),
)
