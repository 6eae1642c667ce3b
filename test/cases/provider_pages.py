"""The pages of docs/providers/ against the built-in providers."""
import re
from fnmatch import fnmatchcase

from rig import ROOT, doc_blocks, same

PAGES = {page.stem: page for page in (ROOT / "docs/providers").glob("*.md")}
# It is good as text, as hex, and as the base64 of a key; a public key has 32 bytes.
SECRET, PUBLIC_KEY = "0123456789abcdef" * 4, "11qYAYKxCrfVS/7TyWQHOg7hcvPapiMlrwIaaPcHURo="


def _subscribed(page):
    """The types, with wildcards, in a page's sentences that say to subscribe to something."""
    sentences = re.findall(r"[Ss]ubscribe to\s(.*?)(?:\.\s|, and put)", page.read_text(), re.S)
    return {name for sentence in sentences for name in re.findall("`(.*?)`", sentence)}


def _read(file):
    """The types from which a provider file takes something: a fact, a fee, or an id to fetch."""
    sections = re.findall(r"^\[(?:rule|subscription|balance|notice) .*\n((?:[^[].*\n)*)", file.replace("\n\n", "\n"), re.M)
    lists = (names for section in sections if "fact = none" not in section for names in re.findall(r"^(?:type|subscribe) = (.*)", section, re.M))
    return {name for names in lists for name in names.split(", ")}


def test_each_provider_has_a_page_in_the_index(shop):
    names = {line.split()[0] for line in shop.cli("providers").splitlines()} - {"woocommerce"}  # which docs/watchdog.md covers
    same(sorted(PAGES), sorted(names), "pages")
    same(sorted(set(re.findall(r"\(providers/([\w-]+)\.md\)", (ROOT / "docs/providers.md").read_text()))), sorted(names), "the index")


def test_each_source_example_is_accepted(shop):
    shop.configure("")
    head = shop.config.read_text()
    for name, page in PAGES.items():
        source = doc_blocks(page)["ini"][0]
        assert f"\nprovider = {name}\n" in source, name
        for file in re.findall(r"_file = (.*)", source):
            (shop.dir / file).write_text(PUBLIC_KEY if name == "telnyx" else SECRET)
        shop.config.write_text(head + re.sub(r"\[source .*\]", f"[source {name}]", source))
        shop.cli("migrate")


def test_pages_subscribe_to_what_is_read_and_to_all_that_init_lists(shop):
    shop.configure("")
    subscribed = {name: types for name, page in PAGES.items() if (types := _subscribed(page))}
    assert {"stripe", "paypal", "mollie", "yookassa"} <= set(subscribed), subscribed
    for name, types in subscribed.items():
        read = _read(shop.cli("providers", name))
        same([one for one in types if not any(fnmatchcase(other, one) or fnmatchcase(one, other) for other in read)], [], f"not read by {name}")
        said = shop.cli("init", "--provider", name, "--database", shop.postgres.url(shop.database), "--url", "https://shop.example/hooks",
                        "--config", shop.dir / f"{name}.ini")
        listed = re.findall(r"^  (\S+)$", said.split("Subscribe to these events:")[1], re.M)
        assert listed, said
        same([one for one in listed if not any(fnmatchcase(one, pattern) for pattern in types)], [], f"missing on the page of {name}")
