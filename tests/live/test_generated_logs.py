from dshadmin.demo.home import write_demo_home
from sessions_app.models import Session
from tests.support.mirror import sync
from tests.support.resuming import resume_twice


def test_dsh_resumes_the_demo_sessions_and_runs_no_old_prompt_again(dsh, home):
    write_demo_home(home)
    sync()
    titles = ["Tide times an hour early in summer", "Print UTC instead", "Pre-release check", "秋季读书会总结"]
    ids = [Session.objects.get(title=title).session_id for title in titles]

    outcomes = resume_twice(dsh, ids)

    assert [(outcome.refusal, len(outcome.requests)) for outcome in outcomes.values()] == [("", 2)] * 4
    assert outcomes[ids[1]].heard.count("What if we printed UTC instead?") == 1
    assert "first resume" in outcomes[ids[1]].heard
