"""QTI files of any version, as one XML file or as a zip package with images."""

import io
import json
import posixpath
import re
import zipfile
from functools import partial
from urllib.parse import unquote
from xml.etree.ElementTree import Element, SubElement, tostring

from btd_site.core.exceptions import InputError
from btd_site.core.files import UserFile, build_damaged_error, read_zip_member
from btd_site.core.i18n import gettext as _
from btd_site.core.xml_parsing import read_xml
from itembank.formats.collector import QuestionCollector
from itembank.formats.exact_copy import serialize_copy
from itembank.formats.quiz import qti1, qti2
from itembank.formats.quiz.writing import iter_quiz_items
from itembank.records import BankContents, BankExport, find_image_names

MANIFEST = "imsmanifest.xml"
COPIES_FILE_NAME = "best-test-design.json"  # by identifier; QTI has no field for them
ROOT_TAGS = ("questestinterop", *qti2.ROOT_TAGS)

_CANVAS_URL_PREFIX = re.compile(r"^\$IMS[-_]CC[-_]FILEBASE\$/")


def read_qti_file(file: UserFile, root: Element) -> BankContents:
    collector = QuestionCollector(file)
    _read_document(root, collector, {})
    return collector.build_contents()


def read_qti_package(file: UserFile) -> BankContents:
    archive, collector = file.open_archive(), QuestionCollector(file)
    names = {name for name in archive.namelist() if "__MACOSX/" not in name}
    manifests = (name for name in sorted(names) if posixpath.basename(name) == MANIFEST)
    base_path = posixpath.dirname(min(manifests, key=len, default=""))
    copies = _read_copies(archive, posixpath.join(base_path, COPIES_FILE_NAME))
    for name in _list_document_paths(archive, names, base_path):
        try:
            root = read_xml(UserFile(name, read_zip_member(archive, name)))
        except InputError as error:
            collector.warnings.append(str(error))
            continue
        directories = posixpath.dirname(name), base_path, posixpath.join(base_path, "web_resources")
        collector.load_image = partial(_load_image, archive, names, directories)
        _read_document(root, collector, copies)
    return collector.build_contents()


def _list_document_paths(archive: zipfile.ZipFile, names: set[str], base_path: str) -> list[str]:
    """Return the manifest's QTI paths in order, then Canvas's question banks and instructions."""
    paths = []
    if (manifest := posixpath.join(base_path, MANIFEST)) in names:
        root = read_xml(UserFile(manifest, read_zip_member(archive, manifest)))
        for resource in root.iter("resource"):
            if resource.get("type", "").startswith("imsqti"):
                files = [node.get("href") for node in (resource, *resource.iter("file"))]
                paths += [
                    posixpath.normpath(posixpath.join(base_path, unquote(path)))
                    for path in files
                    if path and path.lower().endswith(".xml")
                ]
    if not paths:
        paths = sorted(name for name in names if name.lower().endswith(".xml"))
    # A course export has each quiz twice, and only the .xml.qti copy is complete.
    if complete := sorted(name for name in names if name.endswith(".xml.qti")):
        ids = {posixpath.basename(name).removesuffix(".xml.qti") for name in complete}
        paths = [path for path in paths if path.split("/")[-2:][0] not in ids] + complete
    paths += sorted(name for name in names if name.endswith("/assessment_meta.xml"))
    return list(dict.fromkeys(paths))


def _read_document(root: Element, collector: QuestionCollector, copies: dict[str, str]) -> None:
    if root.tag == "questestinterop":
        qti1.read_quiz(root, collector)
    elif root.tag in qti2.ROOT_TAGS:
        qti2.read_item(root, collector, copies.get(root.get("identifier", "")))
    elif root.findtext("description", "").strip() or root.find(".//rubricBlock") is not None:
        message = _("The instructions of the quiz “{title}”: a booklet has its own.")
        title = root.findtext("title") or root.get("title", "")
        collector.warnings.append(message.format(title=title.strip()[:40]))


def _load_image(
    archive: zipfile.ZipFile, names: set[str], directories: tuple[str, ...], url: str
) -> bytes | None:
    """Return the member of `archive` at `url`, or None. Nothing outside `archive` is read."""
    for directory in directories:
        name = posixpath.normpath(posixpath.join(directory, _CANVAS_URL_PREFIX.sub("", url)))
        if name in names:
            return read_zip_member(archive, name)
    return None


def _read_copies(archive: zipfile.ZipFile, name: str) -> dict[str, str]:
    if name not in archive.namelist():
        return {}
    try:
        copies = json.loads(read_zip_member(archive, name))
        return {str(key): str(copy) for key, copy in copies.items()}
    except ValueError, AttributeError, RecursionError:
        raise build_damaged_error(name) from None


def write_qti(bank: BankContents) -> BankExport:
    warnings: list[str] = []
    copies: dict[str, str] = {}
    manifest = Element("manifest", xmlns="http://www.imsglobal.org/xsd/imscp_v1p1")
    manifest.set("identifier", "bank")
    metadata = SubElement(manifest, "metadata")
    SubElement(metadata, "schema").text = "QTIv2.1 Package"
    SubElement(metadata, "schemaversion").text = "1.0.0"
    SubElement(manifest, "organizations")
    resources, used_images = SubElement(manifest, "resources"), set()
    output = io.BytesIO()
    with zipfile.ZipFile(output, "w", zipfile.ZIP_DEFLATED) as archive:
        for number, (item, quiz_item) in enumerate(iter_quiz_items(bank, warnings), start=1):
            identifier, name = qti2.encode_identifier(item.code), f"item-{number}.xml"
            root = qti2.build_item_element(quiz_item, "images/{}".format)
            copies[identifier] = serialize_copy(item, root)
            archive.writestr(name, _serialize_document(root))
            item_images = sorted(find_image_names(item) & bank.images.keys())
            used_images.update(item_images)
            resource = SubElement(resources, "resource", type="imsqti_item_xmlv2p1", href=name)
            resource.set("identifier", f"resource-{number}")
            for path in (name, *map("images/{}".format, item_images)):
                SubElement(resource, "file", href=path)
        for image_name in sorted(used_images):
            archive.writestr(f"images/{image_name}", bank.images[image_name])
        archive.writestr(MANIFEST, _serialize_document(manifest))
        archive.writestr(COPIES_FILE_NAME, json.dumps(copies, indent=0))
    return BankExport(output.getvalue(), tuple(warnings))


def _serialize_document(root: Element) -> bytes:
    return bytes(tostring(root, encoding="UTF-8", xml_declaration=True))
