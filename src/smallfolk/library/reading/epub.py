"""E-books: the pages of HTML that the book's spine lists, in order."""

import re

from smallfolk.library.reading.archives import open_archive, read_xml, target
from smallfolk.library.reading.blocks import Document, Unreadable, in_part
from smallfolk.library.reading.html import html_blocks, parse
from smallfolk.library.reading.typography import visible
from smallfolk.text.files import decode


def read_epub(data: bytes) -> Document:
    archive = open_archive(data)
    package_name = read_xml(archive, "META-INF/container.xml").find(".//{*}rootfile").get("full-path")
    package = read_xml(archive, package_name)
    files = {item.get("id"): item.get("href") for item in package.iter("{*}item")}
    locked = (
        archive.read("META-INF/encryption.xml") if "META-INF/encryption.xml" in archive.namelist() else b""
    )
    document = Document([], package.findtext(".//{*}title") or "")
    for number, entry in enumerate(package.iter("{*}itemref"), 1):
        name = target(package_name, files[entry.get("idref")])
        if name.encode() in locked:
            raise Unreadable("it is locked against copying (DRM)")
        # XHTML may close any tag in itself. To an HTML parser, <title/> would hold the rest of the page.
        html = re.sub(r"<(?!br)(\w+)([^<>]*)/>", r"<\1\2></\1>", decode(archive.read(name)).text)
        root = parse(html)
        for link in root.xpath(".//link[@rel='stylesheet'][@href]"):
            if (sheet := target(name, link.get("href"))) in archive.namelist():
                link.tag, link.text = "style", visible(decode(archive.read(sheet)).text.replace("\n", " "))
        document.blocks += in_part(html_blocks(root), f"section {number}")
    return document
