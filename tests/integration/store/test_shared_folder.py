"""Jobs that share a folder take no lock. Here one acts at the worst moment for another."""

import signal

from harness import generate


def finish(process):
    process.send_signal(signal.SIGCONT)
    output, told = process.communicate()
    assert (process.returncode, told) == (0, "")
    return output


def test_a_profile_that_is_moved_aside_as_it_is_opened_is_not_damaged(shell, stop):
    folder = generate(shell, "profile", 2, rows=10)
    expected = shell.run("jobprof", "report", folder).stdout
    with stop("/profile.h5", "jobprof", "report", folder) as report:
        (folder / "profile.h5").rename(folder / ".displaced-0.h5")
        assert finish(report) == expected


def test_a_slow_jobs_page_does_not_hide_a_later_step(shell, stop):
    folder = generate(shell, "profile", 2, rows=10, step="early")
    with stop("/report.html", "jobprof", "report", folder) as report:
        generate(shell, "profile", 2, rows=10, step="late")
        shell.run("jobprof", "report", folder)
        page = (folder / "report.html").read_text()
        finish(report)
    assert (folder / "report.html").read_text() == page


def test_a_steps_folder_that_goes_to_a_later_job_is_no_fault(shell, stop):
    run = ("jobprof", "run", "-o", "profile", "--")
    shell.run(*run, "echo", "first")
    shell.run("jobprof", "run", "-o", "elsewhere", "--", "echo", "second")
    shell.run("sh", "-c", "rm elsewhere/step-0/step.h5; mv elsewhere/step-0 profile/step-1")
    with stop("/rank-0.h5", "jobprof", "report", "profile") as report:
        shell.run("rm", "-r", "profile/step-1")
        shell.run(*run, "echo", "third")
        assert "echo first" in finish(report)
