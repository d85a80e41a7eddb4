import pytest

from sessions_app.dsh.fold.mentions.commands import paths_in_command
from sessions_app.dsh.fold.mentions.names import is_surely_a_file, locate, paths_in_prose


def files_in(command, cwd):
    named = [found for found in paths_in_command(command, cwd) if is_surely_a_file(found.spelling)]
    return sorted({locate(found.spelling, found.directory).removeprefix(cwd)[1:] for found in named} - {""})


@pytest.mark.parametrize(
    ("command", "files"),
    [
        ("tar czf dist/a\\ b.tgz src 2>&1 >/dev/null", ["dist/a b.tgz"]),
        ("gcc main.c --output=bin/app.o 2>err.log", ["bin/app.o", "err.log", "main.c"]),
        ("python -c \"open('x.json', 'w'); print(a.sum)\"", ["x.json"]),
        ("node -e \"JSON.parse(fs.readFileSync('data.json')).map(r => console.log(r.name))\"", ["data.json"]),
        ("python3 - <<'PY'\nimport os.path\nopen('out/a.csv')\nPY\n./run.sh", ["out/a.csv", "run.sh"]),
        ("cat <<EOF > a.py\nimport b.c\nopen('d.txt')\nEOF", ["a.py"]),
        ("bash -lc 'cd web && touch a.js'; touch b.js", ["b.js", "web/a.js"]),
        ("(cd web && touch a.js); touch b.js # not c.js", ["b.js", "web/a.js"]),
        ("pushd web; touch a.js; popd; git -C lib add b.js", ["lib/b.js", "web/a.js"]),
        ('cd "$DIR" && touch a.js', []),
        ("echo see a.md > b.md; git commit -m 'Fix c.py'", ["b.md"]),
        ("grep -n console.log a.js | sed 's/a.c/b.c/'", ["a.js"]),
        ("curl -d @body.json https://example.com/a.json; scp a.zip host:b.zip", ["a.zip", "body.json"]),
        ("ssh host cat a.log; docker exec web cat b.log; rm *.log $HOME/a.txt", []),
        ("python -m http.server; pytest tests/test_a.py::test_b", ["tests/test_a.py"]),
    ],
)
def test_the_files_of_a_posix_command(command, files):
    assert files_in(command, "/w") == files


@pytest.mark.parametrize(
    ("command", "files"),
    [
        ('Out-File "C:\\w\\My Work\\a.txt"', ["My Work\\a.txt"]),
        ("dotnet add App.csproj package Newtonsoft.Json; git show origin/dev:a.cs", ["App.csproj"]),
        ("Copy-Item -Path a.md,b.md .\\out\\; type %APPDATA%\\c.json $env:TEMP\\d.txt", ["a.md", "b.md"]),
        ('cd /d "C:\\w\\sub\\"; Set-Content a.txt -Value b.txt', ["sub\\a.txt"]),
        ("@'\nopen a.txt\n'@ | Set-Content b.txt", ["b.txt"]),
    ],
)
def test_the_files_of_a_windows_command(command, files):
    assert files_in(command, "C:\\w") == files


@pytest.mark.parametrize(
    ("text", "files"),
    [
        ("See [the report](docs/a.md#L3) and **b.md**.", ["docs/a.md", "b.md"]),
        ("It fails at src/a.py:12:4, by the Dockerfile and `.env`.", [".env", "src/a.py", "Dockerfile"]),
        ("已写入out/a.md里面。", ["out/a.md"]),
        (
            "请看a.md和**b.py**里的x.y，接口/api/list的实现在web/c.go，端口可在.env中改。",
            ["a.md", "b.py", "web/c.go", ".env"],
        ),
        ("保存在 `输出/季度 总结.md` 和 报告/一月.xlsx。", ["输出/季度 总结.md", "报告/一月.xlsx"]),
        ("Run `python tools/a.py` on `app/[id]/page.tsx`.", ["app/[id]/page.tsx", "tools/a.py"]),
        ("`JSON.parse`, `console.log`, r.json() and process.env work in Node.js 4.x, and/or TCP/IP.", []),
        ("See github.com/a/b.js, https://a.io/b.html, `src/*.py`, `%APPDATA%\\a.json` or path/to/a.txt.", []),
        ("```js\nimport a from './a.js'\n```\nIt is in b.js", ["b.js"]),
    ],
)
def test_the_files_of_a_reply(text, files):
    assert list(filter(is_surely_a_file, paths_in_prose(text))) == files
