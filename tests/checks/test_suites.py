"""Which commands are found in a project, for `init` and `prove`."""

import json

import pytest

from sessionkit.checks.suites import find_suites


def package(**scripts):
    return json.dumps({"scripts": scripts})


def workflow(*steps):
    return {".github/workflows/ci.yml": "steps:\n" + "".join(f"  - run: {step}\n" for step in steps)}


PYTHON = {"pyproject.toml": "", "tests/test_app.py": ""}


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        (
            {"backend/app.py": "", "backend/tests/test_app.py": ""},
            {"tests": "cd backend && python -m pytest"},
        ),
        (
            {"api/go.mod": "", "web/package.json": package(test="jest"), "examples/a/go.mod": ""},
            {"web-tests": "cd web && npm test", "api-tests": "cd api && go test ./..."},
        ),
        (
            {"package.json": package(build="tsc", lint="eslint .", test="node --test")},
            {"tests": "npm run build && npm test", "lint": "npm run lint"},
        ),
        (
            {
                "package.json": package(
                    build="tsc", lint="eslint --fix .", pretest="npm run build", test="jest"
                )
            },
            {"tests": "npm test"},
        ),
        (
            {"package.json": "{}", "pnpm-lock.yaml": "", "packages/a/package.json": package(test="vitest")},
            {"tests": "cd packages/a && pnpm test"},
        ),
        ({"Gemfile": "", "spec/app_spec.rb": ""}, {"tests": "bundle exec rspec"}),
        ({"Rakefile": "Rake::TestTask.new"}, {"tests": "rake test"}),
        ({"composer.json": "{}", "phpunit.xml.dist": ""}, {"tests": "vendor/bin/phpunit"}),
        ({"mix.exs": "", "apps/a/mix.exs": ""}, {"tests": "mix test"}),
        ({"pubspec.yaml": "", "test/a_test.dart": ""}, {"tests": "dart test"}),
        ({"Package.swift": ""}, {"tests": "swift test"}),
        ({"App.sln": "", "App.Tests/App.Tests.csproj": ""}, {"tests": "dotnet test App.sln"}),
        ({"manage.py": "", "shop/tests.py": ""}, {"tests": "python manage.py test"}),
        (
            PYTHON | workflow("pip install ruff", "ruff check src", "mypy ${{ matrix.it }}", "twine upload"),
            {"tests": "python -m pytest", "lint": "ruff check src"},
        ),
        (PYTHON | {"Makefile": "lint:\n"}, {"tests": "python -m pytest", "lint": "make lint"}),
        (workflow("./configure", "sh tests/run.sh"), {"tests": "sh tests/run.sh"}),
    ],
)
def test_the_projects_own_commands_are_found(tmp_path, files, expected):
    for path, text in files.items():
        (tmp_path / path).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / path).write_text(text)
    assert {suite.name: suite.run for suite in find_suites(tmp_path, set(files))} == expected
