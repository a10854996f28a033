"""The options for item attributes, and for the rules that use them."""

import json
import re
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

from typer import BadParameter, Option

from latentia.cli.reading import side_table
from latentia.data.attributes import Attributes
from latentia.lifecycle.rules import Condition
from latentia.models.base.model import Model
from latentia.models.base.serving import state

AttributesFile = Annotated[
    Path | None, "A table of item ids and attributes to keep, for --where and --max-per."
]
_CONDITION = re.compile(r"(.+?)(?:\s*(<=|>=|==|!=|<|>|=)|\s+(not in|in)\s)\s*(.*)", re.DOTALL)
_LISTED = re.compile(r"""\s*("[^"]*"|'[^']*'|[^,]+?)\s*(?:,|$)""")
_WHERE = "Such as 'price<5' or 'category in mugs,cups', on the item attributes. Repeatable."
_MAX_PER = "At most N items of a list share a value of this attribute. Repeatable."


@dataclass
class Rules:
    where: Annotated[list[str] | None, Option(metavar="CONDITION", help=_WHERE)] = None
    max_per: Annotated[list[str] | None, Option(metavar="COLUMN=N", help=_MAX_PER)] = None
    attributes: Annotated[Path | None, "Item attributes in place of the model's, for this run."] = (
        None
    )

    def read(self, model: Model, encoding: str | None) -> dict[str, Any]:
        """The rules as keyword arguments of `recommend`. Any --attributes are set on the model."""
        if self.attributes:
            if not self.where and not self.max_per:
                raise BadParameter("it needs --where or --max-per", param_hint="--attributes")
            model.set_item_attributes(side_table(self.attributes, "attributes", encoding))
        attributes, texts = state(model).attributes, self.where or []
        where = [_condition(text, attributes) for text in texts if not text.startswith("[")]
        if len(where) < len(texts):
            where = _from_json(texts)
        return {"where": where, "max_per": dict(map(_limit, self.max_per or []))}


def _from_json(texts: list[str]) -> Any:
    with suppress(ValueError, RecursionError):
        (text,) = texts
        return json.loads(text)
    raise BadParameter('JSON stands alone, as in [["price", "<", 5]]', param_hint="--where")


def _condition(text: str, attributes: Attributes | None) -> Condition:
    """Parse one --where, converting its values to the type of the column."""
    from latentia.data.parsing.attribute_columns import kind_of

    if not (found := _CONDITION.fullmatch(text.strip())) or re.match("[<>=]|$", found[4]):
        problem = f"{text!r} is no condition such as 'price<5' or 'category in mugs,cups'"
        raise BadParameter(problem, param_hint="--where")
    name, comparison, membership, rest = found.groups()
    kind = kind_of(attributes.column(name, "where")) if attributes else None
    if comparison:
        if kind == "text" and comparison[0] in "<>":  # As text, 10 would be less than 5.
            kind = "numbers"
        return name, comparison, _value(rest, kind)
    listed = rest[1:-1] if rest[0] + rest[-1] in ("()", "[]") else rest
    return name, membership, [_value(each, kind) for each in _LISTED.findall(listed)]


def _value(text: str, kind: str | None) -> object:
    """A value that does not fit the column stays text, so that `recommend` reports the mismatch."""
    if len(text) > 1 and text[0] == text[-1] in "'\"":
        return text[1:-1]
    if kind == "flags":
        return {"true": True, "false": False}.get(text.lower(), text)
    for number in (int, float) if kind == "numbers" else ():
        with suppress(ValueError):
            return number(text)
    return text


def _limit(text: str) -> tuple[str, int]:
    if not (found := re.fullmatch(r"(.+?)\s*=\s*(\d{1,18})", text.strip())):
        raise BadParameter(f"{text!r} is not COLUMN=N", param_hint="--max-per")
    return found[1], int(found[2])
