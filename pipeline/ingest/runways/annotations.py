"""Labels from annotation tools: LabelMe, COCO, Pascal VOC and YOLO."""

import json
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import numpy as np

from pipeline.geometry.runways import runway_key
from pipeline.ingest.layout import SPLIT_FOLDERS
from pipeline.ingest.runways.listing import Item, Listing, Source, outlined, split_named_in
from pipeline.store.errors import MALFORMED, InputError
from pipeline.store.frames import Frame, Object
from pipeline.store.params import read_yaml
from pipeline.store.sheets import read_text


@contextmanager
def reading(source: Source, path: Path, kind: str) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except (*MALFORMED, ElementTree.ParseError) as error:
        cause = f"it has no {error}" if isinstance(error, KeyError) else error
        raise InputError(f"{source.name(path)} cannot be read as {kind}: {cause}") from None


def json_files(source: Source, key: str, kind: str) -> Iterator[tuple[Path, Any]]:
    """The JSON files that have this key at the top."""
    for path in source.with_suffix(".json"):
        if f'"{key}"'.encode() in path.read_bytes():
            with reading(source, path, kind):
                content = json.loads(read_text(path))
            if isinstance(content, dict) and key in content:
                yield path, content


def _size(value: object) -> int:
    return round(float(str(value or 0)))


def read_labelme(source: Source) -> Listing | None:
    items = []
    for path, content in json_files(source, "shapes", "LabelMe"):
        with reading(source, path, "LabelMe"):
            objects, clicks = [], defaultdict(list)
            for shape in content["shapes"]:
                label, points = (
                    shape.get("label") or "runway",
                    np.array(shape["points"], float).reshape(-1, 2),
                )
                if len(points) == 1:  # Corners clicked one at a time.
                    clicks[label, shape.get("group_id")].append(points[0])
                elif shape.get("shape_type") == "rectangle":
                    objects.append(outlined(label, np.array([points.min(0), points.max(0)])))
                else:
                    objects.append(outlined(label, points))
            objects += [outlined(label, np.array(points)) for (label, _), points in clicks.items()]
            airport, runway = runway_key(content.get("airport") or "", content.get("runway") or "")
            seconds = content.get("timeToLanding")
            frame = Frame(
                id="",
                width=_size(content.get("imageWidth")),
                height=_size(content.get("imageHeight")),
                objects=objects,
                airport=airport or None,
                runway=runway or None,
                time_to_landing_s=None if seconds in (None, "") else float(seconds),
                weather=str(content["weather"]) if content.get("weather") else None,
                light="night" if str(content.get("night")).lower() == "true" else None,
            )
            items.append(_beside(source, path, content.get("imagePath"), frame))
    return Listing("LabelMe", items) if items else None


def _beside(source: Source, label_file: Path, written: str | None, frame: Frame) -> Item:
    """Pictures get renamed along with their label files, while the name inside goes stale."""
    by_own_name = source.find_image(own_name := f"{label_file.stem}.jpg", label_file)
    return source.item(own_name if by_own_name or not written else written, label_file, frame)


def _coco_object(annotation: dict[str, Any], label: str) -> Object:
    box = None
    if annotation.get("bbox"):
        x, y, width, height = map(float, annotation["bbox"])
        box = [x, y, x + width, y + height]
    if len(keypoints := np.array(annotation.get("keypoints") or [], float).reshape(-1, 3)) == 4:
        return outlined(label, np.where(keypoints[:, 2:] > 0, keypoints[:, :2], np.nan), box=box)
    polygons = annotation.get("segmentation")
    points = np.array(
        polygons[0] if isinstance(polygons, list) and polygons else [], float
    ).reshape(-1, 2)
    return outlined(label, points, box=box)


def read_coco(source: Source) -> Listing | None:
    items = []
    for path, content in json_files(source, "annotations", "COCO"):
        with reading(source, path, "COCO"):
            labels = {category["id"]: str(category["name"]) for category in content["categories"]}
            objects: dict[object, list[Object]] = {image["id"]: [] for image in content["images"]}
            for annotation in content["annotations"]:
                if annotation["image_id"] not in objects or annotation["category_id"] not in labels:
                    raise ValueError(
                        f"annotation {annotation.get('id')} has an unlisted image or category"
                    )
                objects[annotation["image_id"]].append(
                    _coco_object(annotation, labels[annotation["category_id"]])
                )
            for image in content["images"]:
                frame = Frame(
                    id="",
                    width=_size(image.get("width")),
                    height=_size(image.get("height")),
                    objects=objects[image["id"]],
                )
                items.append(source.item(image["file_name"], path, frame))
    return Listing("COCO", items) if items else None


def _with_listed_splits(source: Source, items: list[Item]) -> list[Item]:
    """Applies train.txt, val.txt and test.txt."""
    splits: dict[Path | None, str] = {}
    for path in source.files:
        if path.suffix.lower() == ".txt" and path.stem.lower() in SPLIT_FOLDERS:
            listed = (
                source.find_image(line, path)
                for line in read_text(path).splitlines()
                if line.strip()
            )
            splits |= dict.fromkeys(filter(None, listed), SPLIT_FOLDERS[path.stem.lower()])
    return [
        replace(item, frame=replace(item.frame, split=splits[item.path]))
        if item.path in splits
        else item
        for item in items
    ]


def read_voc(source: Source) -> Listing | None:
    items = []
    for path in source.with_suffix(".xml"):
        if b"<annotation" not in (content := path.read_bytes()):
            continue
        with reading(source, path, "Pascal VOC"):
            root, objects = ElementTree.fromstring(content), []
            for node in root.findall("object"):
                box = [
                    float(node.findtext(f"bndbox/{side}", "missing"))
                    for side in ("xmin", "ymin", "xmax", "ymax")
                ]
                objects.append(outlined(node.findtext("name", "").strip(), np.reshape(box, (2, 2))))
            width, height = (_size(root.findtext(f"size/{side}")) for side in ("width", "height"))
            items.append(
                _beside(
                    source,
                    path,
                    root.findtext("filename"),
                    Frame(id="", width=width, height=height, objects=objects),
                )
            )
    return Listing("Pascal VOC", _with_listed_splits(source, items)) if items else None


def _yolo_settings(source: Source) -> tuple[dict[int, str], int | None]:
    """Class names, and the numbers per keypoint. Nothing else in the YAML file is used or run."""
    for path in source.with_suffix(".yaml", ".yml"):
        if b"names:" in path.read_bytes() and "names" in (content := read_yaml(path)):
            with reading(source, path, "a YOLO data file"):
                names, shape = content["names"], content.get("kpt_shape")
                if shape and shape[0] != 4:
                    raise ValueError(
                        f"kpt_shape has {shape[0]} keypoints, and a runway has 4 corners"
                    )
                numbered = names.items() if isinstance(names, dict) else enumerate(names)
                return {int(number): str(name) for number, name in numbered}, shape and shape[1]
    for path in source.files:
        if path.name.lower() in ("classes.txt", "obj.names"):
            return dict(enumerate(map(str.strip, read_text(path).splitlines()))), None
    return {}, None


def _yolo_object(line: str, names: dict[int, str], per_keypoint: int | None) -> Object:
    number, *rest = map(float, line.replace(",", ".").split())
    label, values = names.get(int(number), f"class {number:g}"), np.array(rest)
    if len(values) in (4, 5) or (
        per_keypoint and len(values) == 4 + 4 * per_keypoint
    ):  # A fifth is a score.
        if abs(values[:4]).max() > 1.5:
            raise ValueError(f"'{line[:60]}' is not in shares of the picture's size")
        box = [*values[:2] - values[2:4] / 2, *values[:2] + values[2:4] / 2]
        keypoints = values[4:].reshape(4, -1) if len(values) > 5 else np.empty((0, 2))
        is_known = (
            keypoints[:, 2:] > 0 if keypoints.shape[1] == 3 else keypoints.any(1, keepdims=True)
        )
        found = outlined(label, np.empty((0, 2)), box=box)
        return (
            found | {"corners": np.where(is_known, keypoints[:, :2], np.nan).ravel().tolist()}
            if is_known.any()
            else found
        )
    if len(values) == 16 and set(values[6::3]) <= {0, 1, 2}:
        return _yolo_object(line, names, 3)
    if len(values) % 2 or len(values) < 6 or abs(values).max() > 1.5:
        raise ValueError(
            f"'{line[:60]}' is no box, polygon or four keypoints in shares of the picture's size"
        )
    return Object(
        label=label,
        box=[*values.reshape(-1, 2).min(0), *values.reshape(-1, 2).max(0)],
        corners=rest if len(rest) == 8 else None,
    )


def read_yolo(source: Source) -> Listing | None:
    """As in YOLO itself, a picture without a label file shows nothing."""
    texts = {path.with_suffix("").parts: path for path in source.with_suffix(".txt")}

    def label_file(image: Path) -> Path | None:
        own = image.with_suffix("").parts
        places = [own] + [
            (*own[:i], "labels", *own[i + 1 :])
            for i, part in enumerate(own)
            if part.lower() == "images"
        ]
        return next((texts[place] for place in reversed(places) if place in texts), None)

    labels = {image: label_file(image) for image in source.images}
    contents = {path: read_text(path).split("\n") for path in labels.values() if path}
    # Class folders may hold captions or notes beside their pictures.
    if not any(
        line.strip()[:1].isdigit() and len(line.split()) >= 5
        for lines in contents.values()
        for line in lines
    ):
        return None
    names, per_keypoint = _yolo_settings(source)
    items = []
    for image, path in labels.items():
        with reading(source, path or image, "YOLO labels"):
            objects = [
                _yolo_object(line, names, per_keypoint)
                for line in (contents[path] if path else [])
                if line.strip()
            ]
        frame = Frame(
            id=source.name(image), objects=objects, split=split_named_in(source.name(image.parent))
        )
        items.append(Item(frame, image, is_normalised=True))
    notes = (
        [f"{bare} pictures have no label file and count as showing no runway"]
        if (bare := list(labels.values()).count(None))
        else []
    )
    return Listing("YOLO", _with_listed_splits(source, items), notes)
