"""Shrink Matplotlib's SVG, and adapt it for embedding in a web page."""

import re
from collections.abc import Mapping
from xml.etree import ElementTree as xml

_NAMESPACE = "http://www.w3.org/2000/svg"


def minified(drawing: bytes) -> bytes:
    """Round coordinates to a tenth of a point, and merge each series into one element."""
    root = _parse(drawing)
    shapes = {f"#{path.get('id')}": path for path in root.iter("path")}
    for number, group in enumerate(list(root.iter("g"))):
        _merge_markers(group, shapes, f"dots{number}")
    for path in root.iter("path"):
        # A path with an id is a glyph or a marker, and too small to round so far.
        path.set("d", _rounded(path.get("d", ""), 2 if path.get("id") else 1))
    root.set("xmlns", _NAMESPACE)
    return xml.tostring(root, encoding="unicode").encode()


def inline(drawing: bytes, prefix: str, colours: Mapping[str, str]) -> str:
    """Prepare the SVG for a page: prefix its ids, and turn `colours` into CSS variables."""
    root = _parse(drawing)
    variables = {colour: f"var(--{name})" for name, colour in colours.items()}
    for element in root.iter():
        # A style sheet would apply to the whole page.
        element[:] = [child for child in element if child.tag != "style"]
        for key, value in element.attrib.items():
            if key == "style":
                value = re.sub(r"#\w{6}\b", lambda found: variables.get(found[0], found[0]), value)
                value = re.sub(r"font-family:[^;]*;?", "", value)
            start = {"id": "^", "href": "^#"}.get(key, r"url\(#")
            element.set(key, re.sub(start, rf"\g<0>{prefix}", value))
    root.attrib = {"viewBox": root.attrib["viewBox"], "role": "img"}
    root.set("aria-labelledby", f"{prefix}caption")
    return xml.tostring(root, encoding="unicode")


def _parse(drawing: bytes) -> xml.Element:
    """Parse the SVG, dropping indentation and the namespaces, which HTML does not need."""
    root = xml.fromstring(drawing)
    for element in root.iter():
        element.tag = element.tag.rpartition("}")[2]
        element.attrib = {key.rpartition("}")[2]: value for key, value in element.attrib.items()}
        element.text, element.tail = element.text and element.text.strip(), None
    return root


def _merge_markers(group: xml.Element, shapes: Mapping[str, xml.Element], name: str) -> None:
    """Replace a group of <use> points (130 bytes each) by a polyline's markers (12 bytes each)."""
    if len(group) < 3 or any(child.tag != "use" or "x" not in child.attrib for child in group):
        return
    if len({(use.get("href"), use.get("style")) for use in group}) > 1:
        return
    outline = shapes[group[0].attrib["href"]].attrib["d"]
    marker = xml.Element("marker", id=name, markerUnits="userSpaceOnUse", overflow="visible")
    xml.SubElement(marker, "path", d=outline, id=f"{name}s", style=group[0].get("style", ""))
    points = dict.fromkeys(_rounded(f"{use.get('x')},{use.get('y')}", 1) for use in group)
    line = xml.Element("polyline", points=" ".join([*points, *points][: max(len(points), 2)]))
    line.attrib |= {f"marker-{place}": f"url(#{name})" for place in ("start", "mid", "end")}
    line.set("fill", "none")
    group[:] = [marker, line]


def _rounded(coordinates: str, digits: int) -> str:
    spaced = " ".join(coordinates.split())
    return re.sub(r"\d+\.\d+", lambda found: f"{round(float(found[0]), digits):g}", spaced)
