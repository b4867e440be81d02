"""Question banks that a learning platform marks: Moodle XML, and QTI 1.2 for Canvas."""

from __future__ import annotations

import io
import re
import zipfile
from collections.abc import Callable
from html import escape
from xml.etree.ElementTree import Element, SubElement, tostring

from exercises.quizzes.problem import Blank, Problem
from exercises.quizzes.sheets import for_student

Bank = dict[str, list[Problem]]  # the variants of each topic


def bank(topics: list[str], secret: str, variants: int) -> Bank:
    numbers = range(variants)
    return {each: [for_student(each, f"variant\0{n}", secret) for n in numbers] for each in topics}


def spellings(blank: Blank) -> list[str]:
    """The ways that a student may fairly type an answer. Neither platform minds letter case."""
    text = str(blank.answer)
    words = re.split(r",? ", text)
    ways = [text, *(between.join(words) for between in (", ", ",", " "))]
    if text.startswith("0x"):
        ways.append(text[2:])
    elif isinstance(blank.answer, int):
        ways.append(f"{blank.answer:,}")
    return list(dict.fromkeys(ways))


def _add(parent: Element, path: str, text: str | None = None, **attributes: str) -> Element:
    """A chain of new elements. The text and the attributes are the innermost's."""
    for tag in path.split("/"):
        parent = SubElement(parent, tag)
    parent.text = text
    parent.attrib |= attributes
    return parent


def _preformatted(lines: list[str]) -> str:
    """Each platform marks its blanks with one kind of bracket, so no bracket is left bare."""
    text = escape("\n".join(lines))
    return "<pre>" + re.sub(r"[][{}]", lambda found: f"&#{ord(found[0])};", text) + "</pre>"


def _body(problem: Problem, gaps: list[str]) -> str:
    prompts = (_preformatted([each.prompt])[5:-6] for each in problem.blanks)
    rows = (f"<p>{prompt}: {gap}</p>" for prompt, gap in zip(prompts, gaps, strict=True))
    return _preformatted(problem.question) + "".join(rows)


def _xml(root: Element) -> bytes:
    document: bytes = tostring(root, encoding="utf-8", xml_declaration=True)
    return document


def moodle(questions: Bank) -> bytes:
    """A category for each topic, from which a quiz draws a random question."""
    quiz = Element("quiz")
    for topic, problems in questions.items():
        category = _add(quiz, "question", type="category")
        _add(category, "category/text", f"$course$/top/carat-sim/{topic}")
        for number, problem in enumerate(problems, 1):
            gaps = [f"{{1:SHORTANSWER:={'~='.join(spellings(e))}}}" for e in problem.blanks]
            question = _add(quiz, "question", type="cloze")
            _add(question, "name/text", f"{topic} {number}")
            _add(_add(question, "questiontext", format="html"), "text", _body(problem, gaps))
            feedback = _add(question, "generalfeedback", format="html")
            _add(feedback, "text", _preformatted(problem.answer))
    return _xml(quiz)


def _qti_item(section: Element, name: str, problem: Problem) -> None:
    item = _add(section, "item", ident=name.replace(" ", "-"), title=name)
    facts = _add(item, "itemmetadata/qtimetadata")
    kind = "fill_in_multiple_blanks_question"
    for label, entry in (("question_type", kind), ("points_possible", "1")):
        field = _add(facts, "qtimetadatafield")
        _add(field, "fieldlabel", label)
        _add(field, "fieldentry", entry)
    names = [f"blank{number}" for number in range(len(problem.blanks))]
    shown, marking = _add(item, "presentation"), _add(item, "resprocessing")
    _add(shown, "material/mattext", _body(problem, [f"[{e}]" for e in names]), texttype="text/html")
    _add(marking, "outcomes/decvar", varname="SCORE", vartype="Decimal", maxvalue="100")
    always = _add(marking, "respcondition", **{"continue": "Yes"})
    _add(always, "conditionvar/other")
    _add(always, "displayfeedback", feedbacktype="Response", linkrefid="general_fb")
    for index, (gap, blank) in enumerate(zip(names, problem.blanks, strict=True)):
        response = _add(shown, "response_lid", ident=f"response_{gap}")
        _add(response, "material/mattext", gap)
        choices = _add(response, "render_choice")
        for number, text in enumerate(spellings(blank), 100 * (index + 1)):
            choice = _add(choices, "response_label", ident=str(number))
            _add(choice, "material/mattext", text, texttype="text/plain")
        right = _add(marking, "respcondition")
        _add(right, "conditionvar/varequal", str(100 * (index + 1)), respident=f"response_{gap}")
        _add(right, "setvar", f"{100 / len(names):.2f}", varname="SCORE", action="Add")
    feedback = _add(item, "itemfeedback", ident="general_fb")
    _add(feedback, "flow_mat/material/mattext", _preformatted(problem.answer), texttype="text/html")


def qti(questions: Bank) -> bytes:
    """One quiz, which draws a question from the group of each topic."""
    root = Element("questestinterop", xmlns="http://www.imsglobal.org/xsd/ims_qtiasiv1p2")
    quiz = _add(_add(root, "assessment", ident="carat-sim", title="Memory"), "section", ident="all")
    for topic, problems in questions.items():
        group = _add(quiz, "section", ident=topic, title=topic)
        selection = _add(group, "selection_ordering/selection")
        _add(selection, "selection_number", "1")
        _add(selection, "selection_extension/points_per_item", "1")
        for number, problem in enumerate(problems, 1):
            _qti_item(group, f"{topic} {number}", problem)
    manifest = Element("manifest", xmlns="http://www.imsglobal.org/xsd/imscp_v1p1")
    manifest.set("identifier", "carat-sim-manifest")
    _add(manifest, "organizations")
    resource = _add(manifest, "resources/resource", identifier="carat-sim", type="imsqti_xmlv1p2")
    resource.set("href", "quiz.xml")
    _add(resource, "file", href="quiz.xml")
    with zipfile.ZipFile(package := io.BytesIO(), "w") as archive:
        for name, document in (("imsmanifest.xml", manifest), ("quiz.xml", root)):
            archive.writestr(zipfile.ZipInfo(name), _xml(document), zipfile.ZIP_DEFLATED)
    return package.getvalue()


FORMATS: dict[str, tuple[str, Callable[[Bank], bytes]]] = {
    "moodle": (".xml", moodle),
    "qti": (".zip", qti),
}
