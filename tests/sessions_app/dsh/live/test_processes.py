import pytest

from sessions_app.dsh.live.processes import is_dsh


@pytest.mark.parametrize(
    "command",
    [
        ["/venv/runtime/deepseek-harness-sdk-runtime-linux-x64", "--profile", "sdk"],
        [r"C:\venv\runtime\deepseek-harness-sdk-runtime-win-x64.exe"],
        [r"C:\venv\Scripts\DSH.EXE", "web"],
        ["node", "/usr/local/bin/dsh", "web"],
        ["node", "/home/me/.npm/_npx/1f/node_modules/.bin/dsh"],
        [r"C:\Program Files\nodejs\node.exe", r"C:\npm\node_modules\@deepseek-ai\dsh\lib\bin.js"],
        ["node", "--import", "tsx/esm", "apps/cli/src/bin.ts", "web"],
        ["node", "/venv/deepseek_harness_runtime/runtime/node/runtime-bootstrap.mjs"],
        ["/app/node", "--inspect=127.0.0.1:1", "/p/node_modules/@deepseek-ai/dsh-desktop-host/lib/index.js", "/p"],
        ["/Applications/DeepSeek Harness.app/Contents/MacOS/DeepSeek Harness"],
        [r"C:\Apps\DSH Desktop.exe"],
    ],
)
def test_every_way_to_launch_dsh_is_recognised(command):
    assert is_dsh(command)


@pytest.mark.parametrize(
    "command",
    [
        [],
        ["/venv/bin/python", "/venv/bin/dshadmin", "serve"],
        [r"C:\venv\Scripts\dshadmin.exe"],
        ["vim", "/usr/local/bin/dsh"],
        ["code", "/home/me/deepseek-harness"],
        ["node", "/editor/tsserver.js", "/p/node_modules/@deepseek-ai/dsh/lib/bin.js"],
        ["node", "/p/node_modules/@deepseek-ai/dsh-lint/bin.js"],
        ["/venv/runtime/deepseek-harness-sdk-runtime-linux-x64-rg", "word"],
        [r"C:\Apps\DSH Desktop.exe", "--type=renderer"],
    ],
)
def test_other_programs_are_not_mistaken_for_it(command):
    assert not is_dsh(command)
