import subprocess

from audition.model import digest


def processes_in(project):
    """Every process that works in this project's scratch space."""
    area = digest(str(project.root))[:12]
    wanted = ["-maxdepth", "2", "-name", "cwd", "-lname", f"*/{area}/*"]
    return set(subprocess.run(["find", "/proc", *wanted], capture_output=True).stdout.split())
