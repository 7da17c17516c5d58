from audition.platform.stand_ins import make_stand_in


def test_a_script_names_the_stand_in_however_it_named_an_environment_behind_a_link(tmp_path):
    real, link, stand_in = tmp_path / "env-3.11", tmp_path / "env", tmp_path / "env-copy"
    (real / "bin").mkdir(parents=True)
    link.symlink_to(real)
    (real / "pyvenv.cfg").touch()
    (real / "bin/tool").write_text(f"#!{real}/bin/python\n# {link}/lib\n")
    make_stand_in(link, stand_in)
    assert (stand_in / "bin/tool").read_text() == f"#!{stand_in}/bin/python\n# {stand_in}/lib\n"
