"""Asks the console as a CGI program, and reads its pages."""
import html
import re
import subprocess

from rig import BUILD

MARKUP = '<img src=x id="evil">&\'é'


def ask(shop, query, body=b"", **variables):
    cgi = {"GATEWAY_INTERFACE": "CGI/1.1", "REQUEST_METHOD": "GET", "REMOTE_USER": "owner", "REMOTE_ADDR": "127.0.0.1", "QUERY_STRING": query}
    done = subprocess.run([BUILD / "paidonce-console.fcgi"], env={**shop.env, **cgi, **variables}, capture_output=True, input=body)
    head, _, body = done.stdout.decode().partition("\r\n\r\n")
    assert "Cache-Control: no-store" in head and "Content-Security-Policy: default-src 'none';" in head, done
    status = int(head.split()[1])
    assert done.returncode == 0 or (done.returncode == 2 and status >= 400), done  # 2: it refused before it had a configuration
    return status, body


def read(shop, query, **variables):
    return words(ask(shop, query, **variables)[1])


def words(page):
    return " ".join(html.unescape(re.sub("<[^>]*>", " ", page.partition("<main")[2])).split())
