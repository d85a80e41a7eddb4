"""Words are found in every script, whether or not it has spaces."""

import pytest

from dshadmin.demo.log import Log
from tests.support.mirror import sync

TEXTS = [
    "ช่วยแก้ไขฐานข้อมูลที่ทำงานช้า",
    "ຂ້ອຍຮຽນພາສາລາວທຸກມື້",
    "ខ្ញុំរៀនភាសា\u200bខ្មែររាល់ថ្ងៃ",
    "ကျွန်တော်မြန်မာစာလေ့လာနေတယ်။",
    "ང་བོད་སྐད་སློབ་ཀྱི་ཡོད།",
    "यह किताब हिन्दी में है।",
    "தமிழ் மொழி",
    "كَتَبَ الولد",
    "zero\u200bwidth",
]


@pytest.fixture
def marked(home, api):
    """What each hit highlights."""
    for number, text in enumerate(TEXTS):
        Log(f"s{number}", "/w").prompt(text).title("Title").save(home)
    sync()
    return lambda query: [
        hit["snippet"][start:end]
        for hit in api.post("/search", query=query)["hits"]
        for start, end in hit["highlights"] or [(0, 0)]
    ]


def test_a_word_is_found_and_marked_inside_its_sentence(marked):
    for word in ["ฐานข้อมูล", "ทำงาน", "ພາສາລາວ", "ខ្មែរ", "မြန်မာ", "བོད་སྐད", "किताब", "हिन्दी", "மொழி", "width"]:
        assert marked(word) == [word]


def test_what_nobody_types_is_passed_over(marked):
    assert marked("ភាសាខ្មែរ") == ["ភាសា\u200bខ្មែរ"]
    assert marked("كتب") == ["كَتَبَ"]
    assert marked("ཡོད་") == ["ཡོད"]


def test_a_vowel_sign_is_part_of_its_word(marked):
    for other_word in ["ขอมูล", "क", "ताब", "कातिब", "மழ"]:
        assert marked(other_word) == []
