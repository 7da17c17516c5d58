"""No Mac runs these. They cover the command that is composed, and the trial that decides whether it is trusted."""

import pytest

from audition.errors import Refusal
from audition.platform import bubblewrap, landlock, sandbox, sandbox_exec, servers
from audition.platform.sandbox import Sandbox
from audition.present.doctor import diagnoses
from audition.service.doctor import SandboxFacts


def test_paths_are_resolved_and_stay_out_of_the_profile(tmp_path):
    (odd := tmp_path / 'a "b\\ (allow default)').mkdir()
    (tmp_path / "link").symlink_to(odd)
    words = sandbox_exec.words([tmp_path / "link"], [tmp_path / ".ssh"], {5432}, {"DYLD_LIBRARY_PATH": "/l", "A": "b"})
    assert words[3:6] == (f"-DPATH_0={odd}", f"-DPATH_1={tmp_path}/.ssh", f"-DPATH_2={odd}")
    assert words[6:] == ("--", "/usr/bin/env", "DYLD_LIBRARY_PATH=/l")
    rules = words[2].splitlines()
    assert str(tmp_path) not in words[2] and all(rule.count("(") == rule.count(")") for rule in rules)
    assert rules.index("(deny file-write*)") < rules.index('(allow file-write* (subpath (param "PATH_0")))')
    assert '(deny file-read-data (subpath (param "PATH_1")))' in rules and "(deny network-outbound)" in rules
    opened = rules.index('(allow network-outbound (remote ip "localhost:*"))')
    assert opened < rules.index('(deny network-outbound (remote tcp "localhost:5432"))')
    assert '(allow network-outbound (remote unix-socket (subpath (param "PATH_2"))))' in rules
    assert "network" not in sandbox_exec.words([odd], [], None, {})[2]


def test_the_ports_of_servers_are_read_from_netstat():
    listing = """\
Active Internet connections (including servers)
Proto Recv-Q Send-Q  Local Address          Foreign Address        (state)
tcp4       0      0  127.0.0.1.50123        127.0.0.1.5432         ESTABLISHED
tcp4       0      0  127.0.0.1.5432         *.*                    LISTEN
tcp6       0      0  ::1.6379               *.*                    LISTEN
tcp46      0      0  *.3306                 *.*                    LISTEN
"""
    assert servers.ports_in(listing) == {5432, 6379, 3306}


@pytest.mark.skipif(bool(bubblewrap.why_unusable()), reason="needs a sandbox that works")
def test_a_real_sandbox_passes_the_trial():
    assert sandbox_exec.failed_trial(lambda folder: [*bubblewrap.words([folder], [], [], {}, False)]) is None


@pytest.mark.parametrize(
    ("script", "why"),
    [
        ('while [ "$1" != -- ]; do shift; done; shift; exec "$@"', "let a forbidden write through"),
        ("echo 'sandbox-exec: sandbox_apply: Operation not permitted' >&2; exit 71", "sandbox_apply"),
        ("exit 0", "a permitted write failed"),
        (None, "there is no"),
    ],
)
def test_one_that_fails_its_trial_is_not_used(tmp_path, monkeypatch, script, why):
    program = tmp_path / "sandbox-exec"
    if script:
        program.write_text(f"#!/bin/sh\n{script}\n")
        program.chmod(0o755)
    monkeypatch.setattr(sandbox_exec, "PROGRAM", str(program))
    monkeypatch.setattr(sandbox, "STRONGEST", Sandbox.SANDBOX_EXEC)
    monkeypatch.setattr(landlock, "version", lambda: 0)
    monkeypatch.setattr(sandbox, "why_unusable", sandbox.why_unusable.__wrapped__)
    assert sandbox.choose("auto") is Sandbox.NONE
    in_force, cause = diagnoses(SandboxFacts(Sandbox.NONE, (), sandbox.shortfall(), ()))
    assert in_force.level == cause.level == "warning" and why in cause.text
    with pytest.raises(Refusal, match=why):
        sandbox.choose("sandbox-exec")
