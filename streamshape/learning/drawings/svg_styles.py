"""The CSS of an SVG document, with the functions that resvg lacks worked out."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any

import cssselect2
import tinycss2

Style = dict[str, str]
_PIXELS_PER_UNIT = {"px": 1, "in": 96, "cm": 96 / 2.54, "mm": 96 / 25.4, "pt": 96 / 72, "pc": 16}
_ATTRIBUTES = ("fill", "stroke", "stroke-width", "vector-effect", "color")  # those that are read or changed
_MAX_VALUE = 1000  # characters; variables that repeat one another could otherwise grow without end


def cascaded_styles(root: Any) -> dict[Any, Style]:
    """Each element's own declarations, from its attributes, the style sheets and its `style`."""
    matcher = cssselect2.Matcher()
    for sheet in root.iter("{*}style"):
        for rule in tinycss2.parse_stylesheet(sheet.text or ""):
            if rule.type == "qualified-rule":
                declarations = _declarations(rule.content)
                with suppress(cssselect2.SelectorError):  # CSS says to pass over such a rule
                    for selector in cssselect2.compile_selector_list(rule.prelude):
                        matcher.add_selector(selector, declarations)
    styles = {}
    for wrapper in cssselect2.ElementWrapper.from_xml_root(root).iter_subtree():
        element = wrapper.etree_element
        matched = [one for *_, pseudo, rule in matcher.match(wrapper) if not pseudo for one in rule]
        ranked = sorted(matched + _declarations(element.get("style", "")), key=lambda one: one.important)
        styles[element] = {name: element.get(name) for name in _ATTRIBUTES if name in element.attrib} | {
            one.lower_name: tinycss2.serialize(one.value).strip() for one in ranked
        }
    return styles


def resolved(style: Style, inherited: Style) -> Style:
    """The style with its variables filled in, and with the light theme's colours."""
    known = inherited | style
    for name, value in style.items():
        if "var(" in value or "light-dark(" in value:
            known[name] = "".join(_substituted(tinycss2.parse_component_value_list(value), known)).strip()
    return {name: known[name] for name in style}


def pixels(length: str | None) -> float | None:
    """An absolute length in CSS pixels, which are user units."""
    token = tinycss2.parse_one_component_value(length or "")
    if token.type == "dimension" and token.lower_unit in _PIXELS_PER_UNIT:
        return float(token.value * _PIXELS_PER_UNIT[token.lower_unit])
    return float(token.value) if token.type == "number" else None


def _declarations(source: Any) -> list[Any]:
    return [one for one in tinycss2.parse_blocks_contents(source) if one.type == "declaration"]


def _substituted(tokens: Iterable[Any], variables: Style) -> Iterator[str]:
    for token in tokens:
        if token.type != "function":
            yield token.serialize()
            continue
        comma = token.arguments.index(",") if "," in token.arguments else len(token.arguments)
        first, rest = token.arguments[:comma], token.arguments[comma + 1 :]
        if token.lower_name == "light-dark":
            yield from _substituted(first, variables)
        elif token.lower_name != "var":
            yield from (f"{token.name}(", *_substituted(token.arguments, variables), ")")
        elif value := variables.get(tinycss2.serialize(first).strip().lower()):
            yield value[:_MAX_VALUE]
        else:
            yield from _substituted(rest, variables)
