//! One picture, saved in the ways that programs save pictures.

use image::codecs::jpeg::JpegEncoder;
use image::metadata::Orientation;
use image::{DynamicImage, GrayImage, ImageEncoder, ImageFormat, Luma, RgbImage, RgbaImage, imageops};
use vindex::{AnyMeasure, Measure};

use crate::common::*;

fn saved(image: impl Into<DynamicImage>, format: ImageFormat) -> Vec<u8> {
    let mut bytes = std::io::Cursor::new(vec![]);
    image.into().write_to(&mut bytes, format).unwrap();
    bytes.into_inner()
}

pub fn png(image: impl Into<DynamicImage>) -> Vec<u8> {
    saved(image, ImageFormat::Png)
}

pub fn jpeg(seed: u32) -> Vec<u8> {
    saved(photo(seed), ImageFormat::Jpeg)
}

pub fn distance(measure: &str, a: &[u8], b: &[u8]) -> f64 {
    let measure: AnyMeasure = measure.parse().unwrap();
    let [a, b] = [a, b].map(|bytes| from_image("image", bytes.to_vec(), &measure).unwrap().object);
    measure.distance(&a, &b).unwrap()
}

pub fn fish() -> GrayImage {
    image::open(fixture("fish.png")).unwrap().into_luma8()
}

pub fn photo(seed: u32) -> RgbImage {
    RgbImage::from_fn(64, 48, |x, y| [x * 4, y * 5, (x * y / 12 + seed * 90) % 256].map(|value| value as u8).into())
}

#[test]
fn a_silhouette_is_the_same_shape_however_it_is_saved() {
    let (fish, side) = (fish(), 160);
    let painted = |figure: [u8; 4], ground: [u8; 4]| {
        RgbaImage::from_fn(side, side, |x, y| if fish[(x, y)][0] == 0 { figure } else { ground }.into())
    };
    let (black, white) = ([0, 0, 0, 255], [255; 4]);
    let inside: Vec<_> = fish.enumerate_pixels().filter(|(.., pixel)| pixel[0] == 0).map(|(x, y, _)| [x, y]).collect();
    let [(left, width), (top, height)] = [0, 1].map(|axis| {
        let low = inside.iter().map(|at| at[axis]).min().unwrap();
        (low, inside.iter().map(|at| at[axis]).max().unwrap() + 1 - low)
    });
    let deep = |level: u16| {
        image::ImageBuffer::from_fn(side, side, |x, y| Luma([if fish[(x, y)][0] == 0 { level } else { 0 }]))
    };
    let mut speckled = fish.clone();
    speckled[(3, 3)] = Luma([0]);

    let original = saved(fish.clone(), ImageFormat::Png);
    let same = [
        saved(painted(white, black), ImageFormat::Png),
        saved(painted([200, 0, 0, 255], [0, 100, 0, 255]), ImageFormat::Bmp),
        saved(painted(black, [0; 4]), ImageFormat::Png),
        saved(painted(black, [0; 4]), ImageFormat::Gif),
        saved(painted([0; 4], black), ImageFormat::Gif),
        saved(painted(white, black), ImageFormat::WebP),
        saved(deep(60_000), ImageFormat::Tiff),
        saved(deep(1), ImageFormat::Png),
        saved(fish.clone(), ImageFormat::Pnm),
        saved(fish.clone(), ImageFormat::Jpeg),
        saved(imageops::crop_imm(&fish, left, top, width, height).to_image(), ImageFormat::Png),
        saved(imageops::flip_horizontal(&imageops::rotate90(&fish)), ImageFormat::Png),
        saved(speckled, ImageFormat::Png),
        saved(
            GrayImage::from_fn(side, side, |x, y| {
                if x % (side - 1) * (y % (side - 1)) == 0 { Luma([0]) } else { fish[(x, y)] }
            }),
            ImageFormat::Png,
        ),
    ];
    for (number, bytes) in same.iter().enumerate() {
        assert!(distance("shape", &original, bytes) < 1e-3, "variant {number}");
    }
    let corner = |margin: u32| {
        let is_inside =
            |x: u32, y: u32| [x, y].iter().all(|at| (margin..margin + 40).contains(at)) && x.min(y) < margin + 15;
        saved(
            RgbaImage::from_fn(40 + 2 * margin, 40 + 2 * margin, |x, y| {
                if is_inside(x, y) { black } else { [0; 4] }.into()
            }),
            ImageFormat::Png,
        )
    };
    assert_eq!(distance("shape", &corner(0), &corner(9)), 0.0);
    let larger = saved(imageops::resize(&fish, 400, 400, imageops::Triangle), ImageFormat::Jpeg);
    assert!(
        distance("shape", &original, &larger)
            < distance("shape", &original, &std::fs::read(fixture("new-fish.png")).unwrap()) / 2.0
    );
}

#[test]
fn a_photo_is_the_same_in_each_orientation_with_unused_alpha_and_as_cmyk() {
    let original = saved(photo(0), ImageFormat::Png);
    let other = distance("color", &original, &saved(photo(1), ImageFormat::Png));
    assert_eq!(distance("color", &original, &saved(DynamicImage::from(photo(0)).into_rgba8(), ImageFormat::Png)), 0.0);

    assert!(distance("color", &original, &std::fs::read(fixture("cmyk.jpg")).unwrap()) < other / 2.0);

    for code in 1..=8 {
        let exif = [&b"II*\0\x08\0\0\0\x01\0\x12\x01\x03\0\x01\0\0\0"[..], &[code, 0, 0, 0, 0, 0, 0, 0]].concat();
        let mut stored = DynamicImage::from(photo(0));
        stored.apply_orientation(Orientation::from_exif([1, 2, 3, 4, 5, 8, 7, 6][usize::from(code) - 1]).unwrap());
        let mut jpeg = vec![];
        let mut encoder = JpegEncoder::new_with_quality(&mut jpeg, 98);
        encoder.set_exif_metadata(exif).unwrap();
        stored.write_with_encoder(encoder).unwrap();
        assert!(distance("color", &original, &jpeg) < other / 2.0);
        let thumbnail = from_image("photo", jpeg, &"color".parse().unwrap()).unwrap().thumbnail.unwrap();
        let upright = image::load_from_memory(&thumbnail).unwrap().into_rgb8();
        assert!(
            upright.width() > upright.height() && upright[(60, 2)][0] > 200 && upright[(60, 2)][1] < 50,
            "orientation {code}"
        );
    }
}

#[test]
fn a_bad_image_is_named_or_skipped_with_the_labels_still_aligned() {
    let (jpeg, png) = (saved(fish(), ImageFormat::Jpeg), saved(fish(), ImageFormat::Png));
    let mut huge = png.clone();
    huge[16..24].copy_from_slice(&[50_000u32.to_be_bytes(); 2].concat());
    let checksum = crc32fast::hash(&huge[12..29]);
    huge[29..33].copy_from_slice(&checksum.to_be_bytes());
    let blank = saved(GrayImage::new(9, 9), ImageFormat::Png);
    for (bytes, cause) in [
        (&png[..png.len() / 2], "cut short"),
        (&jpeg[..jpeg.len() * 3 / 4], "cut short"),
        (&blank, "blank"),
        (&[], "empty"),
        (&huge, "limit is 200 million"),
    ] {
        let sandbox = Sandbox::new();
        for (name, bytes) in [("a.png", &png[..]), ("b.png", bytes), ("c.JPG", &jpeg)] {
            sandbox.write(format!("data/{name}"), bytes);
        }
        sandbox.write("labels.txt", "first\nsecond\nthird\n");
        sandbox.fails("build data", &["data/b.png", cause]);
        assert!(!sandbox.path(".vindex").exists());
        assert_mentions(
            &sandbox.run("build data --skip-bad --labels labels.txt").1,
            &["data/b.png", "skipped 1 bad object"],
        );
        assert_eq!(sandbox.json("get data/c.JPG")["label"], "third");
    }
}

#[test]
fn the_images_choose_their_measure_and_a_mixture_asks() {
    let sandbox = Sandbox::new();
    for seed in 0..3 {
        sandbox.write(format!("all/photos/{seed}.jpg"), saved(photo(seed), ImageFormat::Jpeg));
    }
    sandbox.write(
        "all/shapes/soft.jpg",
        saved(imageops::blur(&imageops::thumbnail(&fish(), 64, 64), 1.0), ImageFormat::Jpeg),
    );
    sandbox.write("all/shapes/sharp.png", saved(fish(), ImageFormat::Png));
    assert_mentions(&sandbox.run("build all/photos").1, &["`color`"]);
    assert_mentions(&sandbox.run("build all/shapes --force").1, &["`shape`"]);
    sandbox.fails("build all --force", &["mixture", "--measure"]);
    assert_eq!(sandbox.json("build all --force --measure color")["objects"], 5);
}
