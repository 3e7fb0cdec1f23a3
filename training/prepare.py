"""Make the training folders photos/ and davis-train/ from the data sets as they are published.

python training/prepare.py DATA_DIR --davis DAVIS_2016_DIR --duts DUTS_TR_DIR --coco JPEG_DIR

photos/images holds photographs, photos/objects their sources' own masks of the salient object, and
photos/regions model-labelled regions. Finished files are skipped, so a run can be repeated.
"""

import argparse
from pathlib import Path

import cv2
import numpy as np

# The training clips of DAVIS 2016. Its other 20 are for scoring, and no model may see them.
DAVIS_TRAINING = (
    *("bear", "bmx-bumps", "boat", "breakdance-flare", "bus", "car-turn", "dance-jump"),
    *("dog-agility", "drift-turn", "elephant", "flamingo", "hike", "hockey", "horsejump-low"),
    *("kite-walk", "lucia", "mallard-fly", "mallard-water", "motocross-bumps", "motorbike"),
    *("paragliding", "rhino", "rollerblade", "scooter-gray", "soccerball", "stroller", "surf"),
    *("swing", "tennis", "train"),
)
CLIP_SIZE, CLIP_FPS = (426, 240), 24
LABELLED_EVERY = 7  # One frame of a clip in so many is also a photograph.
N_PHOTOGRAPHS = {"duts": 3200, "coco": 513}
LONGEST_SIDE = {"duts": 384, "coco": 448, "davis": 512}


def refuse_other_clips(data):
    """Stop if `data` holds any DAVIS clip that is not for training."""
    clips = {path.stem for path in (data / "davis-train").glob("*.mp4")}
    frames = (data / "photos" / "images").glob("davis-*")
    clips |= {path.stem.removeprefix("davis-").rpartition("-")[0] for path in frames}
    if others := sorted(clips - set(DAVIS_TRAINING)):
        raise SystemExit(f"{data}: remove {', '.join(others)}; DAVIS 2016 keeps them for scoring")


def read(path, flags=cv2.IMREAD_COLOR):
    if (image := cv2.imdecode(np.fromfile(path, np.uint8), flags)) is None:
        raise SystemExit(f"{path}: it is not an image")
    return image


def write(path, image):
    """Write an image whole or not at all."""
    path.parent.mkdir(parents=True, exist_ok=True)
    options = [cv2.IMWRITE_WEBP_QUALITY, 90] if path.suffix == ".webp" else []
    scratch = path.parents[1] / "unfinished"
    scratch.write_bytes(cv2.imencode(path.suffix, image, options)[1].tobytes())
    scratch.replace(path)


def add_photograph(photos, source, name, image_path, mask_path=None):
    if (target := photos / "images" / f"{source}-{name}.webp").exists():
        return
    image = read(image_path)
    scale = min(LONGEST_SIDE[source] / max(image.shape), 1)
    image = cv2.resize(image, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    if mask_path:
        mask = read_mask(mask_path, image.shape[1::-1])
        write(photos / "objects" / f"{target.stem}.png", 255 * mask)
    write(target, image)


def read_mask(path, size):
    mask = read(path, cv2.IMREAD_GRAYSCALE)
    return np.uint8(cv2.resize(mask, size, interpolation=cv2.INTER_NEAREST_EXACT) > mask.max() / 2)


def evenly(paths, count):
    """Return at most `count` of `paths`, spread over their sorted order."""
    paths = sorted(paths)
    return paths[:: max(len(paths) // count, 1)][:count]


def add_davis(data, root):
    from vidgraph.video.encoding import encode_video

    for clip in DAVIS_TRAINING:
        frames = sorted((root / "JPEGImages" / "480p" / clip).glob("*.jpg"))
        masks = [root / "Annotations" / "480p" / clip / f"{frame.stem}.png" for frame in frames]
        for frame, mask in list(zip(frames, masks, strict=True))[::LABELLED_EVERY]:
            add_photograph(data / "photos", "davis", f"{clip}-{frame.stem}", frame, mask)
        if frames and not (movie := data / "davis-train" / f"{clip}.mp4").exists():
            movie.parent.mkdir(parents=True, exist_ok=True)
            labels = np.array([read_mask(mask, CLIP_SIZE) for mask in masks])
            np.savez_compressed(movie.with_suffix(".npz"), labels=labels)
            small = [cv2.resize(read(f), CLIP_SIZE, interpolation=cv2.INTER_AREA) for f in frames]
            with open(movie.with_suffix(".part"), "wb") as file:
                encode_video(file, np.array(small)[..., ::-1], CLIP_FPS)
            movie.with_suffix(".part").replace(movie)


def add_regions(photos):
    from label_regions import RegionLabeller

    labeller = RegionLabeller()
    for path in sorted((photos / "images").iterdir()):
        if not (target := photos / "regions" / f"{path.stem}.png").exists():
            write(target, np.hstack(labeller.partitions(read(path)[..., ::-1])))
            print(target, flush=True)


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("data", type=Path)
    parser.add_argument("--davis", type=Path, required=True, help="with JPEGImages/, Annotations/")
    parser.add_argument("--duts", type=Path, required=True, help="with DUTS-TR-Image/, -Mask/")
    parser.add_argument("--coco", type=Path, required=True, help="a folder of JPEG files")
    given = parser.parse_args()
    photos, duts = given.data / "photos", given.duts / "DUTS-TR-Image"
    for folder in (given.davis / "JPEGImages" / "480p", duts, given.coco):
        if not any(folder.rglob("*.jpg")):
            parser.error(f"{folder} holds no JPEG files")
    add_davis(given.data, given.davis)
    for path in evenly(duts.glob("*.jpg"), N_PHOTOGRAPHS["duts"]):
        mask = given.duts / "DUTS-TR-Mask" / f"{path.stem}.png"
        add_photograph(photos, "duts", path.stem, path, mask)
    for path in evenly(given.coco.glob("*.jpg"), N_PHOTOGRAPHS["coco"]):
        add_photograph(photos, "coco", path.stem, path)
    add_regions(photos)


if __name__ == "__main__":
    main()
