"""The invented conversations of the demo home."""

import shutil
import uuid
from pathlib import Path

from sessions_app.dsh.home.layout import Home

from .log import Log
from .recording import recorded

STARTING_FILES = {
    "tide-tables": {
        "README.md": "# tide-tables\n\nPrints high and low water for a harbour.\n",
        "tides/clock.py": (
            "from datetime import timedelta\n\n\n"
            "def local_time(moment, harbour):\n    return moment + timedelta(hours=harbour.utc_offset)\n"
        ),
        "tides/harbours.py": 'HARBOURS = {"falmouth": Harbour(utc_offset=0, zone="Europe/London")}\n',
        "requirements.txt": "httpx==0.27.0\njinja2==3.1.2\n",
    },
    "weather-bot": {
        "bot/upload.py": "def upload(chart):\n    return client.post(URL, files={'chart': chart}, timeout=2)\n",
        "bot/forecast.py": (
            '"""Turn the forecast into the morning post."""\n\nGALE_KNOTS = 34\n\n\n'
            "def knots(metres_a_second):\n    return round(metres_a_second * 1.944)\n\n\n"
            "def warning(wind):\n    # The harbour office asked for this wording. Do not shorten it.\n"
            '    if knots(wind) >= GALE_KNOTS:\n        return "Gale warning: small boats should stay in harbour."\n'
            '    return ""\n\n\n'
            'def post(day):\n    lines = [f"{day.sky}, {day.high} °C", f"Wind {knots(day.wind)} kn"]\n'
            '    return "\\n".join([*lines, warning(day.wind)]).strip()\n'
        ),
        "bot/settings.toml": (
            '[post]\nhour = 7\nzone = "Europe/London"\n\n[places]\nfalmouth = [50.15, -5.07]\n'
            "penzance = [50.12, -5.54]\nnewquay = [50.41, -5.08]\n"
        ),
        "bot/chart.py": 'COLOURS = ["#0072b2", "#e69f00"]\nDPI = 120\n',
        ".env": "FORECAST_API_KEY=" + "sk-" + "0123456789abcdef" * 2 + "\nREGION=cornwall\n",
    },
    "读书会": {"书单.csv": "书名,领读人,月份\n边城,小林,九月\n呼兰河传,阿青,十月\n围城,老周,十一月\n"},
}
STARTING_FILES["allotment"] = {
    "plan.py": 'BEDS = 6\nFROST_ENDS = "05-10"\n\n\ndef spacing(crop):\n    return CROPS[crop].width_cm\n',
    "water.sh": "#!/bin/sh\npython plan.py --water\n",
    "local.toml": '[plot]\nnumber = 14\ngate = "north"\n',
    "harvests/2024.csv": "crop,kg\r\nbeans,11\r\nleeks,7\r\n",
    "harvests/2025.csv": "crop,kg\r\nbeans,14\r\nsquash,22\r\n",
}
# What tide-tables was called at first. Its folder is gone, so its sessions are worth moving.
RENAMED_PROJECT = "tides"
STARTING_FILES[RENAMED_PROJECT] = STARTING_FILES["tide-tables"]

# Project, title, prompt, the file that was read, and the answer.
QUESTIONS = [
    ("tides", "What the project does", "Give me a two-line tour.", "README.md", "It prints **high and low water** for a harbour. `tides/clock.py` converts the times."),
    ("tides", "Adding a harbour", "Where do I add Penzance?", "tides/harbours.py", "Add an entry to `HARBOURS`, with its `zone`."),
    ("tide-tables", "Why pin httpx", "Can httpx be unpinned?", "requirements.txt", "Yes. Nothing here uses its private API, so `httpx>=0.27` is enough."),
    ("tide-tables", "Rounding to the minute", "Should times be rounded or cut?", "tides/clock.py", "Round them. Printed tables do, and cutting is early by half a minute on average."),
    ("tide-tables", "Heights in feet", "How hard is a --feet option?", "README.md", "Convert only when printing: divide metres by `0.3048`."),
    ("tide-tables", "Caching predictions", "Is it worth caching a year of predictions?", "tides/harbours.py", "No. A year is about 1,400 rows and takes milliseconds."),
    ("tide-tables", "Packaging for pipx", "What does pipx need from this repo?", "requirements.txt", "A `pyproject.toml` with a `[project.scripts]` entry."),
    ("tide-tables", "Spring and neap labels", "How would I mark spring tides?", "tides/clock.py", "Compare each day's range with the fortnight's mean, and label the top quarter."),
    ("读书会", "十月读哪本书", "十月轮到谁领读？", "书单.csv", "十月是**阿青**领读《呼兰河传》。"),
    ("读书会", "《边城》讨论题", "给《边城》出三道讨论题。", "书单.csv", "1. 翠翠的等待是选择还是命运？\n2. 渡船象征什么？\n3. 结尾为什么不写完？"),
    ("读书会", "活动通知怎么写", "帮我写一句活动通知。", "书单.csv", "本周六下午三点，老地方，一起读《围城》前三章。"),
    ("读书会", "书单按月份排序", "表格里的月份能自动排序吗？", "书单.csv", "**注意：**汉字月份会按笔画或拼音排序，建议另加一列数字。"),
    ("读书会", "新用户报名表", "报名表需要哪些字段？", "书单.csv", "姓名、联系方式和想读的书就够了，新用户不必填得太多。"),
    ("读书会", "明年的选书规则", "怎样选书比较公平？", "书单.csv", "每人提名两本，匿名投票，提名人负责领读。"),
    ("weather-bot", "Posting at seven", "How do I run the bot at 07:00 every day?", "bot/upload.py", "Use a systemd timer with `OnCalendar=07:00` and `Persistent=true`."),
    ("weather-bot", "Chart colours", "Which colours suit colour-blind readers?", "bot/upload.py", "Blue and orange. Vary the line style too."),
    ("weather-bot", "ENOENT on first run", "It fails with ENOENT: charts/today.png on a new machine.", "bot/upload.py", "`charts/` is ignored by git. Create it at start with `mkdir(exist_ok=True)`."),
    ("weather-bot", "Wind in knots", "Sailors want knots. Where is the unit set?", "bot/upload.py", "Not here: this file only uploads. Convert where the forecast is parsed."),
    ("weather-bot", "Logging failures", "What should be logged when a post fails?", "bot/upload.py", "The status, the attempt number and the elapsed time. Never the headers."),
    ("weather-bot", "Image size limit", "Why are large charts rejected?", "bot/upload.py", "The server takes 1 MB. Save at 120 dpi and they fit."),
]  # fmt: skip

_CLOCK_TEST = """from tides.clock import local_time


def test_summer_time_is_an_hour_ahead(falmouth, noon_in_july):
    assert local_time(noon_in_july, falmouth).hour == 13
"""
_CLOCK_ANSWER = """Fixed. `local_time` added a **fixed offset**, so every time was an hour early during summer time.

```python
def local_time(moment, harbour):
    return moment.astimezone(ZoneInfo(harbour.zone))
```

| High water, 14 July | Before | After |
|---|---|---|
| Falmouth | 05:12 | 06:12 |

I added `tests/test_clock.py`, and all 12 tests pass."""


def _new_id(name: str) -> str:
    return str(uuid.uuid5(uuid.NAMESPACE_URL, name))


def question(log: Log, title: str, prompt: str, file: str, answer: str) -> Log:
    return log.prompt(prompt).title(title).read(file).reply(answer)


def daylight_saving(log: Log) -> list[Log]:
    log.prompt("High water for Falmouth is an hour early since the clocks changed. Can you find out why?")
    log.inject("runtime-context", f'Current working directory: "{log.cwd}".').title(
        "Tide times an hour early in summer"
    )
    log.read("tides/clock.py", "An error of exactly one hour suggests daylight saving time. Start with the clock.")
    log.write("tests/test_clock.py", _CLOCK_TEST, "The offset is fixed. Prove the fault with a test first.")
    log.shell("pytest -q", "FAILED tests/test_clock.py - AssertionError: assert 12 == 13\n1 failed, 11 passed", 1)
    log.edit("tides/clock.py", "from datetime import timedelta", "from zoneinfo import ZoneInfo")
    old, new = "moment + timedelta(hours=harbour.utc_offset)", "moment.astimezone(ZoneInfo(harbour.zone))"
    log.edit("tides/clock.py", f"    return {old}", f"    return {new}")
    log.shell("pytest -q", "12 passed in 0.31s").reply(_CLOCK_ANSWER)
    fork = log.fork(f"session-{_new_id('fork')}")
    fork.prompt("What if we printed UTC instead?").title("Print UTC instead")
    fork.reply("Almanacs do, but your readers set alarms by these times. Keep local time and name the zone.")
    log.prompt("Good. Print July's table so that I can check it against the almanac.")
    log.shell("mkdir -p out && python -m tides falmouth 07 > out/july.txt").put("out/july.txt", "14 Jul 06:12 5.1m\n")
    log.write("notes/summer-time.md", "# Summer time\n\nHarbours carry a zone name, never an offset.\n")
    log.reply("The table is in `out/july.txt`, and the reasoning in `notes/summer-time.md`.")
    return [log, fork]


def audit(log: Log) -> list[Log]:
    log.prompt("Check the dependencies and the docs before the release. Split the work.").title("Pre-release check")
    log.call("skill", {"name": "release-checklist"}, "1. Dependencies\n2. Documentation\n3. Open issues")
    log.call("mcp__issues__search", {"label": "release"}, "#31 Document the --month option")
    first = log.subagent(_new_id("dependencies"), "Check the dependencies")
    first.prompt("List outdated dependencies in reports/dependencies.md.").read("requirements.txt")
    first.write("reports/dependencies.md", "- jinja2 3.1.2: upgrade\n").reply("One dependency is out of date: jinja2.")
    second = log.subagent(_new_id("docs"), "Proofread the docs")
    second.prompt("Proofread README.md and report in reports/docs.md.").read("README.md")
    second.write("reports/docs.md", "- No usage example\n").reply("The README lacks a usage example.")
    log.reply("Two things to do before the release:\n\n1. Upgrade `jinja2`.\n2. Add a usage example, which closes #31.")
    return [log, first, second]


def reading_notes(log: Log) -> list[Log]:
    log.prompt("根据书单整理一份秋季总结，再给每位领读人写一句感谢。").title("秋季读书会总结")
    log.read("书单.csv", "先看看书单里有哪些书和领读人。")
    log.write("总结/秋季 总结.md", "# 秋季总结\n\n共读三本：《边城》《呼兰河传》《围城》。\n")
    log.write("总结/感谢.md", "小林、阿青、老周：谢谢你们领读。\n")
    return [log.reply("**已完成：**总结在 `总结/秋季 总结.md`，感谢的话在 `总结/感谢.md`。")]


def overeager_tidying(log: Log) -> list[Log]:
    """A good turn, then one that is worth rolling back, then an edit by hand that a roll-back keeps."""
    log.prompt("Show gusts in the morning post too.").title("Gusts, and a tidy-up that went too far")
    wind = "Wind {knots(day.wind)} kn"
    log.read("bot/forecast.py").edit("bot/forecast.py", wind, wind + ", gusts {knots(day.gust)} kn")
    log.reply("The wind line now gives the gusts as well.")
    log.prompt("Thanks. Tidy up a bit while you are there.")
    log.edit("bot/forecast.py", "GALE_KNOTS", "LIMIT", "Shorter names read better.", everywhere=True)
    log.edit("bot/forecast.py", "    # The harbour office asked for this wording. Do not shorten it.\n", "")
    log.edit("bot/forecast.py", "Gale warning: small boats should stay in harbour.", "Gale warning!")
    log.read("bot/settings.toml")
    log.write("bot/settings.toml", "[post]\nhour = 7\n\n[places]\nfalmouth = [50.15, -5.07]\n")
    log.write("bot/utils.py", "def identity(value):\n    return value\n")
    log.read("bot/chart.py").shell("sed -i 's/120/300/' bot/chart.py")
    log.put("bot/chart.py", 'COLOURS = ["#0072b2", "#e69f00"]\nDPI = 300\n')
    log.reply("I shortened a name and a message, removed unused settings and added a module for helpers.")
    log.prompt("Those settings were in use!").reply("Sorry. I no longer have the old values at hand.")
    by_hand = Path(log.cwd, "bot/forecast.py").read_text("utf-8") + '\n\ndef greeting():\n    return "Myttin da!"\n'
    return [log.put("bot/forecast.py", by_hand)]


def shell_tidying(home: Home, log: Log) -> list[Log]:
    """With recording on: a turn whose commands wreck files that git never had, between two good ones."""
    Path(log.cwd, "water.sh").chmod(0o755)
    log.prompt("We have eight beds now.").title("A clean-up that took the harvest records").read("plan.py")
    with recorded(home, log):
        log.edit("plan.py", "BEDS = 6", "BEDS = 8")
    log.reply("The plan now has eight beds.").prompt("Clear out the generated files, and use inches.")
    with recorded(home, log) as folder:
        log.shell("git clean -fdx", "Removing harvests/\nRemoving local.toml", thought="Untracked means generated.")
        shutil.rmtree(folder / "harvests")
        (folder / "local.toml").unlink()
    with recorded(home, log) as folder:
        log.shell("sed -i 's/width_cm/width_in/' plan.py && chmod 644 *.sh")
        log.put("plan.py", (folder / "plan.py").read_text("utf-8").replace("width_cm", "width_in"))
        (folder / "water.sh").chmod(0o644)
    log.reply("I removed what git does not track, and spacing is in inches.").prompt("Print a sowing calendar.")
    with recorded(home, log):
        log.shell("mkdir out && python plan.py --calendar > out/sowing.txt").put("out/sowing.txt", "March: leeks\n")
    log.reply("It is in `out/sowing.txt`.").prompt("Where are my harvest records?")
    return [log.reply("`git clean` removed them, and git never had a copy. I cannot bring them back.")]


def power_failure(log: Log) -> Log:
    log.prompt("Why are the charts blurred on phones?").title("Cut off by a power failure").read("bot/chart.py")
    log.reply("They are saved at 120 dpi, and phones scale them up.")
    log.prompt("Would SVG be better?").read("bot/upload.py")
    log.reply("It would stay sharp, but the server takes only PNG and JPEG.")
    return log.prompt("Then how large may a PNG be?").reply("Up to 1 MB.")


def flaky_upload(log: Log) -> list[Log]:
    log.prompt("The morning post fails about twice a week with ReadTimeout.").title("Upload times out twice a week")
    log.read(".env").read("bot/upload.py", "Two seconds is short for an image upload.")
    log.call("read", {"file_path": "bot/retry.py"}, 'Error: cannot read "bot/retry.py": not found', failed=True)
    log.edit("bot/upload.py", "timeout=2", "timeout=30").write("scratch/probe.py", "print('slowest upload: 6.4 s')\n")
    log.shell("python scratch/probe.py", "slowest upload: 6.4 s")
    return [log.reply("The timeout was 2 s and uploads take up to 6.4 s. It is now **30 s**.")]
