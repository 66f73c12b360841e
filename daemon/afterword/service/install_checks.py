"""Whether what `install` set up is still in place, for `doctor`."""

import os
import sys

from afterword.editors.interface import Editor, HookFile, McpFile
from afterword.errors import InstallError
from afterword.home import Home
from afterword.service.additions import Additions
from afterword.service.findings import Finding
from afterword.service.hook_files import missing_events
from afterword.service.install import editors_to_hook
from afterword.service.launcher import Launcher, script_path
from afterword.service.mcp_files import is_registered
from afterword.service.service_managers import service_manager

_INSTALL = "Run `afterword install`."


def installation_findings(home: Home) -> list[Finding]:
    launcher = Launcher.recorded(home)
    if launcher is None:
        return [Finding(False, "Hooks", f"Not installed for {home.data_folder}.", _INSTALL)]
    editors = editors_to_hook()
    findings = [
        _check_hooks(f"{editor.title} hooks", hook_file, launcher.hook_command(home))
        for editor in editors
        for hook_file in editor.hook_files()
    ]
    findings += [_check_server(editor, file, launcher) for editor in editors for file in editor.mcp_files()]
    rules = [path for path in Additions.recorded(home).rules if os.path.exists(path)]
    findings += [Finding(True, "Rule", f"Added to {path}.") for path in rules]
    if sys.platform != "win32":
        findings.append(_check_script(home, launcher))
    findings.append(_check_program(launcher))
    try:
        findings.append(_check_service(launcher))
    except InstallError as error:
        findings.append(Finding(False, "Service", error.message, _INSTALL))
    return findings


def _check_hooks(subject: str, hook_file: HookFile, command: str) -> Finding:
    try:
        missing = missing_events(hook_file, command)
    except InstallError as error:
        return Finding(False, subject, error.message, error.advice)
    if missing:
        return Finding(False, subject, f"{hook_file.path} lacks {', '.join(missing)}.", _INSTALL)
    return Finding(True, subject, f"Registered in {hook_file.path}.")


def _check_server(editor: Editor, mcp_file: McpFile, launcher: Launcher) -> Finding:
    subject = f"{editor.title} MCP server"
    try:
        if not is_registered(mcp_file, editor.name, launcher):
            return Finding(False, subject, f"{mcp_file.path} lacks this installation's entry.", _INSTALL)
    except InstallError as error:
        return Finding(False, subject, error.message, error.advice)
    return Finding(True, subject, f"Registered in {mcp_file.path}.")


def _check_script(home: Home, launcher: Launcher) -> Finding:
    path = script_path(home)
    if not os.access(path, os.R_OK | os.X_OK):
        return Finding(False, "Hook script", f"{path} is missing or cannot be run.", _INSTALL)
    if path.read_bytes() != launcher.hook_script(home):
        return Finding(False, "Hook script", f"{path} differs from this version's.", _INSTALL)
    return Finding(True, "Hook script", f"{path} is current.")


def _check_program(launcher: Launcher) -> Finding:
    if not os.access(launcher.program, os.X_OK):
        return Finding(False, "Program", f"{launcher.program} is gone, so the hooks do nothing.", _INSTALL)
    return Finding(True, "Program", f"The hooks and the service run {launcher.program}.")


def _check_service(launcher: Launcher) -> Finding:
    # Going without a service is a valid choice, and on some systems the only one.
    manager = service_manager()
    if manager is None or not manager.path.exists():
        return Finding(True, "Service", "Not installed; the hooks start the daemon when it is needed.")
    if manager.path.read_bytes() != manager.definition(launcher):
        return Finding(False, "Service", f"{manager.path} differs from this installation's.", _INSTALL)
    if not manager.has_session():
        detail = f"{manager.title} has no session for this user; the hooks start the daemon instead."
        return Finding(True, "Service", detail)
    if not manager.is_enabled():
        return Finding(False, "Service", f"{manager.path} is not enabled.", _INSTALL)
    return Finding(True, "Service", f"Enabled in {manager.title}: {manager.path}.")
