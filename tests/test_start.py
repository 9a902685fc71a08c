import platform
import sysconfig

import pytest

import start

LINUX = {
    "python_implementation": "CPython",
    "python_version": "3.14.1",
    "system": "Linux",
    "machine": "x86_64",
    "libc_ver": ("glibc", "2.34"),
    "get_platform": "linux-x86_64",
    "get_config_var": 0,
}
MAC = {"system": "Darwin", "machine": "arm64", "mac_ver": ("14.0",)}


@pytest.fixture
def pretend(monkeypatch):
    def pretend(changes):
        for name, value in (LINUX | changes).items():
            monkeypatch.setattr(platform if hasattr(platform, name) else sysconfig, name, lambda *_, value=value: value)

    return pretend


@pytest.mark.parametrize(
    "changes",
    [{}, {"python_version": "3.11.0"}, MAC, {"system": "Windows", "machine": "ARM64", "get_platform": "win-amd64"}],
)
def test_supported_platforms(pretend, changes):
    pretend(changes)
    assert start.unsupported() is None


@pytest.mark.parametrize(
    ("changes", "named"),
    [
        ({"python_version": "3.15.0a1"}, "CPython 3.15"),
        ({"python_version": "3.9.18"}, "CPython 3.9"),
        ({"python_implementation": "PyPy"}, "PyPy"),
        ({"get_config_var": 1}, "a free-threaded"),
        ({"machine": "aarch64"}, "Linux on aarch64"),
        ({"libc_ver": ("glibc", "2.31")}, "Linux with glibc 2.31"),
        ({"libc_ver": ("", "")}, "Linux without glibc"),
        (MAC | {"machine": "x86_64"}, "a Python for Intel"),
        (MAC | {"mac_ver": ("13.7.1",)}, "macOS 13"),
        ({"system": "Windows", "get_platform": "win-arm64"}, "a Python for Windows on ARM"),
    ],
)
def test_anything_else_is_named_before_anything_is_installed(pretend, monkeypatch, tmp_path, changes, named):
    pretend(changes)
    monkeypatch.setattr(start, "ENVIRONMENT", tmp_path / "environment")
    monkeypatch.setattr(start, "subprocess", None)
    with pytest.raises(SystemExit, match=f"(?s)This is {named}.*3.11 to 3.14"):
        start.set_up()
