import subprocess

from pytest_cbm_savings.agents.clients.launchers.login import Login

OLD, NEW = "old-0123456789abcdef", "new-0123456789abcdef"


def test_a_token_that_the_client_refreshes_reaches_the_users_file_however_it_is_saved(tmp_path):
    real = tmp_path / "auth.json"
    for way in ("in place", "by renaming"):
        real.write_text(f'{{"refresh_token": "{OLD}", "scope": "a-long-name-that-is-no-secret"}}')
        login, link = Login(), tmp_path / way / "client" / "auth.json"
        login.link("client/auth.json", real)
        with login.linked_into(tmp_path / way):
            assert link.is_symlink()
            if way == "by renaming":
                link.unlink()
            link.write_text(f'{{"refresh_token": "{NEW}"}}')
        assert NEW in real.read_text()
        assert login.secrets == {OLD, NEW}


def test_every_key_that_a_command_prints_is_redacted_and_none_is_stored(tmp_path):
    login = Login()
    with login.linked_into(tmp_path):
        for key in (OLD, NEW):
            assert subprocess.getoutput(login.overheard(f"echo {key}", tmp_path)) == key
            assert login.redact(f"bad key {key}") == "bad key [redacted]"
        assert subprocess.getstatusoutput(login.overheard("exit 3", tmp_path)) == (3, "")
    assert not any(path.is_file() for path in tmp_path.iterdir())
