"""Records the statements that a responder sends, and counts the instructions that PostgreSQL needs to run them again."""
import re
import subprocess

from rig import ENV, tool

# An entry of the server's log, whose further lines begin with a tab.
LOGGED = re.compile(r"LOG:  (statement|execute [^:]+): (.*(?:\n\t.*)*)(?:\n.*DETAIL:  [Pp]arameters: (.*(?:\n\t.*)*))?")
PARAMETER = re.compile(r"\$\d+ = (NULL|'(?:[^']|'')*')")


def record(shop, events):
    """Sends the events, and returns what the log has gained meanwhile. The server must run with log_statement = all."""
    with open(shop.postgres.dir / "log", encoding="utf-8") as log:
        log.read()
        decisions = {shop.send(event) for event in events}
        assert "applied" in decisions and "duplicate" not in decisions, decisions
        return log.read()


def _script(logs):
    """Each statement stays a transaction of its own, and is prepared once, as the responder does it. A call of pg_sleep ends each log."""
    names, commands = {}, ["SET SESSION AUTHORIZATION shop"]
    for log in logs:
        for protocol, sql, parameters in LOGGED.findall(log):
            if protocol == "statement":
                commands.append(sql)
                continue
            if sql not in names:
                names[sql] = f"call_{len(names)}"
                commands.append(f"PREPARE {names[sql]} AS {sql}")
            commands.append(f"EXECUTE {names[sql]}" + (f"({', '.join(PARAMETER.findall(parameters))})" if parameters else ""))
        commands.append("SELECT pg_sleep(0)")
    return "".join(command.replace("\n\t", "\n") + ";\n\n" for command in commands)


def replay(postgres, database, warm_up, counted):
    """Runs both logs in single-user mode, so the server must be stopped. Returns callgrind's profile of the second."""
    done = subprocess.run([tool("valgrind"), "--tool=callgrind", "--dump-before=pg_sleep", f"--callgrind-out-file={database}.callgrind",
                           tool("postgres"), "--single", "-j", "-D", "data", "-c", "exit_on_error=on", database],
                          input=_script([warm_up, counted]), cwd=postgres.dir, env=ENV, user=postgres.user, capture_output=True, encoding="utf-8")
    parts = sorted(postgres.dir.glob(f"{database}.callgrind.*"))
    assert done.returncode == 0 and len(parts) == 2, (parts, done.stderr[-2000:])
    return parts[1].read_text()


def instructions(profile):
    return int(re.search(r"^summary: (\d+)", profile, re.MULTILINE).group(1))
