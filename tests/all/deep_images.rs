//! Masks, deep samples, colour profiles and the many kinds of TIFF.

use image::{DynamicImage, GrayImage, ImageEncoder, RgbImage, imageops};
use vindex::input::{Background, Given, Options, Reader};

use crate::common::*;
use crate::images::{distance, fish, photo, png};

const BITS: u16 = 258;
const COMPRESSION: u16 = 259;
const PHOTOMETRIC: u16 = 262;
const FILL_ORDER: u16 = 266;
const CHANNELS: u16 = 277;
const PLANAR: u16 = 284;
const PALETTE: u16 = 320;
const EXTRA: u16 = 338;
const FORMAT: u16 = 339;

/// A TIFF of one strip for each of `planes`, which is grey and of 8 bits unless `tags` say otherwise.
fn tiff_of((width, height): (u32, u32), tags: &[(u16, &[u16])], planes: &[&[u8]]) -> Vec<u8> {
    let mut file = [&b"II*\0\0\0\0\0"[..], &planes.concat()].concat();
    let starts: Vec<_> = (0..planes.len()).map(|plane| (8 + plane * planes[0].len()) as u32).collect();
    let sizes = vec![planes[0].len() as u32; planes.len()];
    let long = |values: &[u32]| (4u16, values.len() as u32, bytemuck::cast_slice::<_, u8>(values).to_vec());
    let short = |values: &[u16]| (3u16, values.len() as u32, bytemuck::cast_slice::<_, u8>(values).to_vec());
    let mut all =
        std::collections::BTreeMap::from([(256, long(&[width])), (257, long(&[height])), (273, long(&starts))]);
    all.extend([(279, long(&sizes)), (BITS, short(&[8])), (PHOTOMETRIC, short(&[1]))]);
    all.extend(tags.iter().map(|&(tag, values)| (tag, short(values))));
    let mut directory = (all.len() as u16).to_le_bytes().to_vec();
    for (tag, (kind, count, mut value)) in all {
        if value.len() > 4 {
            let start = file.len() as u32;
            file.extend(std::mem::replace(&mut value, start.to_le_bytes().into()));
        }
        value.resize(4, 0);
        directory.extend([&tag.to_le_bytes()[..], &kind.to_le_bytes(), &count.to_le_bytes(), &value].concat());
    }
    let start = file.len() as u32;
    file[4..8].copy_from_slice(&start.to_le_bytes());
    [file, directory, vec![0; 4]].concat()
}

fn tiff<T: bytemuck::Pod>(size: (u32, u32), tags: &[(u16, &[u16])], samples: impl IntoIterator<Item = T>) -> Vec<u8> {
    tiff_of(size, tags, &[bytemuck::cast_slice(&samples.into_iter().collect::<Vec<_>>())])
}

/// The fish with one value for its left half, one for its right, and one around it.
fn mask<T: Copy>([around, left, right]: [T; 3]) -> Vec<T> {
    fish()
        .enumerate_pixels()
        .map(|(x, _, pixel)| if pixel[0] > 0 { around } else { [left, right][usize::from(x > 80)] })
        .collect()
}

fn grey(values: Vec<u8>) -> GrayImage {
    GrayImage::from_raw(160, 160, values).unwrap()
}

fn refusal(measure: &str, bytes: Vec<u8>) -> String {
    from_image("image", bytes, &measure.parse().unwrap()).unwrap_err().to_string()
}

#[test]
fn in_a_mask_of_any_type_whatever_is_not_background_is_figure() {
    let size = (160, 160);
    let mut with_void = grey(mask([0, 1, 1]));
    imageops::replace(&mut with_void, &GrayImage::from_pixel(14, 14, [255].into()), 3, 3);
    let mut framed = GrayImage::from_pixel(166, 166, [255].into());
    imageops::replace(&mut framed, &grey(mask([0, 1, 1])), 3, 3);
    // This is no mask: a faint area on paper.
    let mut shaded = fish();
    shaded
        .enumerate_pixels_mut()
        .filter(|(x, y, _)| (20..140).contains(x) && (70..90).contains(y))
        .for_each(|(.., pixel)| pixel[0] = pixel[0].min(220));
    let mut big = std::io::Cursor::new(vec![]);
    tiff::encoder::TiffEncoder::new_big(&mut big)
        .unwrap()
        .write_image::<tiff::encoder::colortype::Gray8>(160, 160, &fish())
        .unwrap();
    let mut fax = fax::encoder::Encoder::new(fax::VecWriter::new());
    for row in mask([fax::Color::White, fax::Color::Black, fax::Color::Black]).chunks(160) {
        fax.encode_line(row.iter().copied(), 160).unwrap();
    }
    let reversed = fax.finish().unwrap().finish().into_iter().map(u8::reverse_bits);
    // Two indices stand for the background's colour.
    let indices = mask([0, 1, 1])
        .into_iter()
        .enumerate()
        .map(|(at, index)| if index == 0 && at % 7 < 3 { 15u8 } else { index })
        .collect::<Vec<_>>();
    let palette: Vec<_> = (0..48).map(|at| if at % 16 == 1 { 0 } else { u16::MAX }).collect();
    let same = [
        png(with_void),
        png(grey(mask([0, 1, 7]))),
        png(grey(mask([255, 254, 248]))),
        png(grey(mask([1, 2, 9]))),
        png(grey(mask([0, 1, 1]).into_iter().zip((1..20).cycle()).map(|(inside, class)| inside * class).collect())),
        png(framed),
        png(shaded),
        tiff(size, &[(BITS, &[16])], mask([0u16, 1, 60_000])),
        tiff(size, &[(BITS, &[32]), (FORMAT, &[2])], mask([0i32, -1, 1000])),
        tiff(size, &[(BITS, &[32]), (FORMAT, &[3])], mask([0f32, 1.0, 1.0])),
        tiff(size, &[(BITS, &[64]), (FORMAT, &[3])], mask([0.25f64, 0.5, 0.5])),
        tiff(size, &[(BITS, &[8, 8]), (CHANNELS, &[2]), (EXTRA, &[2])], mask([[255u8; 2], [0, 255], [0, 255]])),
        tiff(
            size,
            &[(BITS, &[4]), (PHOTOMETRIC, &[3]), (PALETTE, &palette)],
            indices.chunks(2).map(|two| two[0] << 4 | two[1]),
        ),
        tiff(size, &[(BITS, &[1]), (COMPRESSION, &[4]), (FILL_ORDER, &[2])], reversed),
        std::fs::read(fixture("fish-fax.tif")).unwrap(),
        big.into_inner(),
    ];
    for (number, bytes) in same.iter().enumerate() {
        assert_eq!(distance("shape", &png(fish()), bytes), 0.0, "variant {number}");
    }
    assert_mentions(&refusal("shape", tiff(size, &[(COMPRESSION, &[6])], mask([0u8; 3]))), &["kind of TIFF", "PNG"]);
    assert_mentions(&refusal("shape", tiff(size, &[], [0u8; 99])), &["cut short"]);
}

#[test]
fn a_figure_that_cannot_be_told_from_its_background_is_refused() {
    let letters: [fn(u32, u32) -> bool; 3] =
        [|x, y| x < 25 || y >= 35, |x, y| !(20..40).contains(&x) || y >= 40, |x, y| x.min(59 - x) + y.min(59 - y) > 12];
    for is_inside in letters {
        let drawn = |margin: u32| {
            let is_ink =
                |x: u32, y: u32| x.min(y) >= margin && x.max(y) < margin + 60 && is_inside(x - margin, y - margin);
            png(GrayImage::from_fn(60 + 2 * margin, 60 + 2 * margin, |x, y| {
                [if is_ink(x, y) { 0 } else { 255 }].into()
            }))
        };
        assert_mentions(&refusal("shape", drawn(0)), &["either could be the figure", "`background`"]);
        let mut options = Options::default();
        options.background = Some(Background::Light);
        let mut reader = Reader::new(&"shape".parse().unwrap(), &options, &()).unwrap();
        assert_eq!(reader.read("", Given::Image(drawn(0))).unwrap(), reader.read("", Given::Image(drawn(9))).unwrap());
    }
    // A dome that is cut off below, and that a thread of background passes above.
    let dome = |margin: u32| {
        let is_ink = |x: u32, y: u32| {
            (margin..margin + 40).contains(&y) && (x.abs_diff(margin + 45).pow(2) + (margin + 40 - y).pow(2)) < 1590
        };
        png(GrayImage::from_fn(90 + 2 * margin, 40 + 2 * margin, |x, y| [if is_ink(x, y) { 255 } else { 0 }].into()))
    };
    assert_eq!(distance("shape", &dome(0), &dome(9)), 0.0);
    let fish = fish();
    let lit = |fall: u32| {
        png(GrayImage::from_fn(160, 160, |x, y| {
            [if fish[(x, y)][0] == 0 { 110 } else { (250 - fall * y / 160) as u8 }].into()
        }))
    };
    assert_eq!(distance("shape", &lit(0), &lit(20)), 0.0);
    assert_mentions(&refusal("shape", lit(130)), &["no clean silhouette"]);
}

#[test]
fn a_photo_has_the_depth_that_its_file_states() {
    let (bright, size) = (photo(0), (64, 48));
    let dark = RgbImage::from_fn(64, 48, |x, y| bright[(x, y)].0.map(|value| value / 16).into());
    let rgb = |bits: &'static [u16], format: &'static [u16]| {
        [(BITS, bits), (FORMAT, format), (CHANNELS, &[3]), (PHOTOMETRIC, &[2])]
    };
    for image in [&bright, &dark] {
        let planes = [0, 1, 2].map(|channel| image.pixels().map(|pixel| pixel[channel]).collect::<Vec<_>>());
        let same = [
            png(DynamicImage::from(image.clone()).into_rgb16()),
            tiff(size, &rgb(&[16; 3], &[1; 3]), image.iter().map(|&value| u16::from(value) * 257)),
            tiff(size, &rgb(&[32; 3], &[1; 3]), image.iter().map(|&value| u32::from(value) * 0x0101_0101)),
            tiff(size, &rgb(&[32; 3], &[3; 3]), image.iter().map(|&value| f32::from(value) / 255.0)),
            tiff(size, &rgb(&[32; 3], &[3; 3]), image.iter().map(|&value| f32::from(value))),
            tiff_of(
                size,
                &[&rgb(&[8; 3], &[1; 3])[..], &[(PLANAR, &[2])]].concat(),
                &planes.each_ref().map(|plane| &plane[..]),
            ),
            tiff(
                size,
                &[(BITS, &[16; 4]), (CHANNELS, &[4]), (PHOTOMETRIC, &[2]), (EXTRA, &[1])],
                image.pixels().map(|pixel| [pixel[0], pixel[1], pixel[2], 255].map(|value| u16::from(value) * 128)),
            ),
        ];
        for (number, bytes) in same.iter().enumerate() {
            assert!(distance("color", &png(image.clone()), bytes) < 1e-3, "variant {number}");
        }
    }
    let twelve_bits = tiff(size, &rgb(&[16; 3], &[1; 3]), bright.iter().map(|&value| u16::from(value) * 16));
    assert_mentions(&refusal("color", twelve_bits), &["of 65535", "fewer bits"]);
    let radiances = tiff(size, &rgb(&[32; 3], &[3; 3]), bright.iter().map(|&value| f32::from(value) / 60.0));
    assert_mentions(&refusal("color", radiances), &["which is white"]);
}

fn tagged(image: RgbImage, profile: Vec<u8>) -> Vec<u8> {
    let mut bytes = vec![];
    let mut encoder = image::codecs::png::PngEncoder::new(&mut bytes);
    encoder.set_icc_profile(profile).unwrap();
    image.write_with_encoder(encoder).unwrap();
    bytes
}

#[test]
fn a_colour_profile_is_applied_and_that_of_srgb_changes_nothing() {
    // From linear sRGB to linear Display P3, whose curve is sRGB's.
    const TO_P3: [[f64; 3]; 3] = [[0.8225, 0.1775, 0.0], [0.0332, 0.9668, 0.0], [0.0171, 0.0724, 0.9105]];
    let in_p3 = |color: [u8; 3]| {
        let linear = color.map(|value| ((f64::from(value) / 255.0 + 0.055) / 1.055).powf(2.4));
        TO_P3.map(|row| {
            (255.0 * (1.055 * (0..3).map(|at| row[at] * linear[at]).sum::<f64>().powf(1.0 / 2.4) - 0.055)).round() as u8
        })
    };
    let colors = RgbImage::from_fn(9, 9, |x, _| [[230, 40, 30], [40, 200, 60], [50, 60, 220]][x as usize % 3].into());
    let wide = RgbImage::from_fn(9, 9, |x, y| in_p3(colors[(x, y)].0).into());
    let profile = moxcms::ColorProfile::new_display_p3().encode().unwrap();
    assert!(distance("color", &png(colors.clone()), &png(wide.clone())) > 8.0);
    assert!(distance("color", &png(colors), &tagged(wide, profile)) < 0.7);
    for profile in [moxcms::ColorProfile::new_srgb().encode().unwrap(), b"no profile".to_vec()] {
        assert_eq!(distance("color", &png(photo(0)), &tagged(photo(0), profile)), 0.0);
    }
}

#[test]
fn inks_are_mixed_by_their_profile() {
    // A press that prints grey by its cyan alone: a table of Lab at the 16 corners of the inks.
    let (ramp, corners) = (Vec::from_iter(0..=255), [[255, 128, 128].repeat(8), [0, 128, 128].repeat(8)].concat());
    let identity = [1, 0, 0, 0, 1, 0, 0, 0, 1].map(|cell| [0, cell, 0, 0]).concat();
    let table = [&b"mft1\0\0\0\0\x04\x03\x02\0"[..], &identity, &ramp.repeat(4), &corners, &ramp.repeat(3)].concat();
    let mut profile = [
        &b"\0\0\0\0\0\0\0\0\x02\x10\0\0prtrCMYKLab \0\0\0\0\0\0\0\0\0\0\0\0acsp"[..],
        &[0; 88],
        b"\0\0\0\x01A2B0\0\0\0\x90",
    ]
    .concat();
    profile.extend([&(table.len() as u32).to_be_bytes()[..], &table].concat());
    let length = profile.len();
    profile[..4].copy_from_slice(&(length as u32).to_be_bytes());

    let plain = std::fs::read(fixture("cmyk.jpg")).unwrap();
    let segment = [&b"\xff\xe2"[..], &(length as u16 + 16).to_be_bytes(), b"ICC_PROFILE\0\x01\x01", &profile].concat();
    let entry = from_image("print", [&plain[..2], &segment, &plain[2..]].concat(), &"color".parse().unwrap());
    let shown = image::load_from_memory(&entry.unwrap().thumbnail.unwrap()).unwrap().into_rgb8();
    // Cyan falls from left to right, and a lightness of 50 is 119 in sRGB.
    for (x, expected) in [(1, 8), (32, 119), (62, 247)] {
        assert!(shown[(x, 20)].0.iter().all(|value| value.abs_diff(expected) < 12), "{:?}", shown[(x, 20)]);
    }
}

#[test]
fn further_frames_get_a_notice() {
    let (sandbox, mut stack, mut animation) = (Sandbox::new(), std::io::Cursor::new(vec![]), vec![]);
    let (mut pages, mut frames) =
        (tiff::encoder::TiffEncoder::new(&mut stack).unwrap(), image::codecs::gif::GifEncoder::new(&mut animation));
    for _ in 0..2 {
        pages.write_image::<tiff::encoder::colortype::Gray8>(160, 160, &fish()).unwrap();
        frames.encode_frame(image::Frame::new(DynamicImage::from(fish()).into_rgba8())).unwrap();
    }
    drop(frames);
    for (name, bytes, has_more) in
        [("a.tif", stack.into_inner(), true), ("b.gif", animation, true), ("c.png", png(fish()), false)]
    {
        sandbox.write(name, bytes);
        assert_eq!(sandbox.run(&format!("build {name} --force")).1.contains("only the first"), has_more, "{name}");
    }
}
