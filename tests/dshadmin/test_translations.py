import ast
import re

import polib
from django.utils.translation.template import templatize

from tests.support.clients import ROOT

CATALOGUE = ROOT / "dshadmin" / "locale" / "zh_Hans" / "LC_MESSAGES" / "django.po"
MARKERS = {"_": 0, "gettext": 0, "gettext_noop": 0, "gettext_lazy": 0, "ngettext": 0, "pgettext": 1, "npgettext": 1}
IN_TEMPLATE = re.compile(r"""\b(?:_|n?(p)?gettext)\((?(1)u?'[^']*', )u?('(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*")""")


def marked_sentences():
    for path in (ROOT / "templates").rglob("*.html"):
        for _, literal in IN_TEMPLATE.findall(templatize(path.read_text("utf-8"))):
            yield ast.literal_eval(literal)
    for package in ("dshadmin", "sessions_app", "trash_app"):
        for path in (ROOT / package).rglob("*.py"):
            for node in ast.walk(ast.parse(path.read_text("utf-8"))):
                if isinstance(node, ast.Call) and (at := MARKERS.get(getattr(node.func, "id", ""))) is not None:
                    yield from (
                        argument.value for argument in node.args[at : at + 1] if isinstance(argument, ast.Constant)
                    )


def test_the_chinese_catalogue_has_every_sentence_and_no_other():
    assert set(marked_sentences()) == {entry.msgid for entry in polib.pofile(CATALOGUE).translated_entries()}


def test_the_compiled_catalogue_is_current():
    def texts(catalogue):
        return {
            (entry.msgctxt, entry.msgid): entry.msgstr or entry.msgstr_plural[0]
            for entry in catalogue
            if entry.msgstr or entry.msgstr_plural
        }

    assert texts(polib.mofile(CATALOGUE.with_suffix(".mo"))) == texts(polib.pofile(CATALOGUE))
