"""Real web servers, started from the files that deploy/ ships, with their paths moved into the shop's folder."""
import contextlib
import os
import shutil
import subprocess

from rig import BUILD, ROOT, free_port, listening, same, tool, wait_until


def shipped(shop, name):
    text = (ROOT / "deploy" / name).read_text()
    for path in ("/run/lighttpd/", "/run/", "/usr/lib/paidonce/", "/etc/paidonce/"):
        text = text.replace(path, f"{shop.dir}/")
    return text


def install(shop, *programs):
    for program in programs:
        shutil.copy(BUILD / program, shop.dir)


def hand_over(folder, owner="www-data:"):
    if os.geteuid() == 0:
        subprocess.run(["chown", "-R", owner, folder], check=True)


@contextlib.contextmanager
def serving(shop, name, text, *argv):
    shop.port = free_port()
    (shop.dir / name).write_text(text.replace("@PORT@", str(shop.port)))
    server = shop.spawn(*argv, shop.dir / name)
    try:
        wait_until(lambda: listening(shop.port), name)
        yield server
    finally:
        server.terminate()
        server.wait(20)


def lighttpd(shop, recipe):
    return serving(shop, "lighttpd.conf", f'server.document-root = "/nonexistent"\nserver.bind = "127.0.0.1"\nserver.port = @PORT@\n'
                   f'server.upload-dirs = ("{shop.dir}")\n{recipe}', tool("lighttpd"), "-D", "-f")


def nginx(shop, recipe):
    paths = "".join(f"{kind}_temp_path {shop.dir}/nginx;" for kind in ("client_body", "fastcgi", "proxy", "uwsgi", "scgi"))
    return serving(shop, "nginx.conf", f"daemon off; user www-data; pid {shop.dir}/pid; error_log stderr; events {{}}\n"
                   f"http {{ access_log off; {paths} server {{ listen 127.0.0.1:@PORT@;\n{recipe} }} }}", tool("nginx"), "-e", "stderr", "-c")


@contextlib.contextmanager
def apache(shop, modules, recipe, root=None):
    (shop.dir / "www").mkdir(exist_ok=True)
    loads = "".join(f"LoadModule {name}_module /usr/lib/apache2/modules/mod_{name}.so\n"
                    for name in ["mpm_event", "authz_core", "alias", "env", "mime", *modules])
    extra = {"cgid": "ScriptSock cgid.sock\n", "fcgid": "FcgidIPCDir ipc\nFcgidProcessTableFile shm\n", "remoteip": "RemoteIPHeader X-Real-IP\n"}
    with serving(shop, "apache.conf", f"{loads}ServerName localhost\nListen 127.0.0.1:@PORT@\nPidFile pid\nErrorLog apache.log\nDefaultRuntimeDir .\n"
                 f"TypesConfig /dev/null\nUser www-data\nGroup www-data\nDocumentRoot {root or 'www'}\nPassEnv ASAN_OPTIONS\n"
                 f"{''.join(extra.get(name, '') for name in modules)}{recipe}\n", tool("apache2"), "-d", shop.dir, "-DFOREGROUND", "-f") as server:
        wait_until(lambda: "cgid" not in modules or list(shop.dir.glob("cgid.sock*")), "mod_cgid")
        yield server


LOGIN_MODULES = ["auth_basic", "authn_core", "authn_file", "authz_user", "remoteip"]


def asks_for_a_password_only_in_private(shop, path):
    """The server must take X-Real-IP for the visitor's address, so that a request from loopback can stand for any."""
    far = {"X-Real-IP": "192.0.2.7"}
    for headers, status in (({}, 401), (far, 403), (far | {"X-Forwarded-Proto": "https"}, 401), ({"X-Forwarded-For": "192.0.2.7"}, 403),
                            ({"X-Forwarded-Proto": "http"}, 403)):
        answer = shop.request("", headers=headers, method="GET", prefix=path)
        same((answer[0], "WWW-Authenticate" in answer[1], status == 401 or b"https" in answer[2]), (status, status == 401, True), f"with {headers}")
