"""A home with one fault in each session."""

from dshadmin.demo.log import Log
from sessions_app.dsh.log.writer import frame


def write_damaged_home(home, workspace="/home/demo/projects/app"):
    """Returns, by session id, the words that must still be found and whether it must be flagged (None: either)."""
    cases = {}

    def case(name, flagged, find="abc", middle=None, cwd=workspace, **header):
        """Three turns whose prompts hold the words <name>a, <name>b and <name>c."""
        log = Log(f"session-{name}", cwd, **header)
        for mark in "abc":
            if mark == "b" and middle:
                middle(log)
            log.prompt(f"please check {name}{mark} today").reply("done")
        cases[log.id] = ([name + mark for mark in find], flagged)
        return log

    def exchange(text):
        return lambda log: log.prompt(text).reply("noted")

    def reframed(log, change):
        log.flush()
        log.frames = change(log.frames)
        log.save(home)

    case("healthy", False).save(home)
    case("windows", False, cwd="D:\\项目\\报表 2026").save(home)
    case("pluginevent", False, middle=lambda log: log.add("acme/metrics", {"n": 1})).save(home)
    case("separators", False, middle=exchange("one\u2028two\u2029three\x85four\x00five")).save(home)
    case("surrogate", False, middle=exchange("cut emoji \ud83d")).save(home)
    case("orphan", None, parentSession="session-gone", origin="subagent", delegationDepth=1).save(home)
    case("seqrewind", True, middle=lambda log: setattr(log, "seq", log.seq - 3)).save(home)
    case("badline", True, middle=lambda log: log.pending.append(b'{"type":"user/mess\n')).save(home)
    case("wrongshape", True, middle=lambda log: log.add("user/message", {"content": 7, "source": None})).save(home)
    case("future", True, version=9).save(home, "session.v9.jsonl.zstd")
    reframed(case("torntail", None).prompt("never fully written"), lambda f: [*f[:-1], f[-1][:-9]])
    reframed(case("badframe", True, find="ac"), lambda f: [*f[:3], f[3][:12] + bytes(28) + f[3][40:], *f[4:]])
    reframed(case("headerless", True), lambda f: f[1:])
    reframed(case("zerotail", None), lambda f: [*f, bytes(4096)])
    reframed(case("emptyfile", True, find=""), lambda f: [])
    reframed(case("notzstd", True, find=""), lambda f: [b"<html>sync conflict</html>"])
    # A line of 1 GiB in 40 KB.
    reframed(case("endlessline", True), lambda f: f + [frame(b"x" * 2**24)] * 64)
    return cases
