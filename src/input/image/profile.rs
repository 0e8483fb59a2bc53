//! Colour profiles: from the colours of a file to sRGB.

use moxcms::{CmsError, ColorProfile, DataColorSpace, Layout, TransformExecutor, TransformOptions};

/// Pixels that are converted at a time.
const STRETCH: usize = 4096;

fn unusable(cause: CmsError) -> String {
    format!("its colour profile cannot be used ({cause}), so its colours are taken as they are")
}

pub fn is_for_inks(icc: &[u8]) -> bool {
    ColorProfile::new_from_slice(icc).is_ok_and(|profile| profile.color_space == DataColorSpace::Cmyk)
}

/// The colours that inks give in print, three bytes a pixel.
pub fn printed(inks: &[u8], icc: &[u8], notes: &mut Vec<String>) -> Option<Vec<u8>> {
    let mut colors = vec![0; inks.len() / 4 * 3];
    let (srgb, options) = (ColorProfile::new_srgb(), TransformOptions::default());
    let profile =
        ColorProfile::new_from_slice(icc).ok().filter(|profile| profile.color_space == DataColorSpace::Cmyk)?;
    let done = profile
        .create_transform_8bit(Layout::Rgba, &srgb, Layout::Rgb, options)
        .and_then(|to_srgb| to_srgb.transform(inks, &mut colors));
    done.map_err(|cause| notes.push(unusable(cause))).ok().map(|()| colors)
}

/// That of an RGB or a grey image.
pub struct Profile(ColorProfile);

impl Profile {
    /// `None` for one that is sRGB but for rounding, so that a tagged file is the same as an untagged one.
    pub fn of(icc: &[u8], notes: &mut Vec<String>) -> Option<Self> {
        const LEVELS: [u8; 6] = [0, 32, 80, 128, 192, 255];
        let trial: Vec<_> = (0..216)
            .flat_map(|number| [number % 6, number / 6 % 6, number / 36, 5].map(|level| LEVELS[level]))
            .collect();
        let tried = ColorProfile::new_from_slice(icc).map(Self).and_then(|profile| {
            let mut trial = trial;
            trial
                .as_chunks_mut::<4>()
                .0
                .iter_mut()
                .filter(|_| profile.is_grey())
                .for_each(|pixel| *pixel = [pixel[0]; 4]);
            let mut converted = trial.clone();
            profile.apply_to_bytes(&mut converted)?;
            Ok(trial.iter().zip(converted).any(|(before, after)| before.abs_diff(after) > 2).then_some(profile))
        });
        tried.unwrap_or_else(|cause| {
            notes.push(unusable(cause));
            None
        })
    }

    fn is_grey(&self) -> bool {
        self.0.color_space == DataColorSpace::Gray
    }

    fn layout(&self) -> Result<Layout, CmsError> {
        match self.0.color_space {
            DataColorSpace::Gray => Ok(Layout::GrayAlpha),
            DataColorSpace::Rgb => Ok(Layout::Rgba),
            _ => Err(CmsError::InvalidLayout),
        }
    }

    pub fn apply_to_bytes(&self, rgba: &mut [u8]) -> Result<(), CmsError> {
        let (srgb, options) = (ColorProfile::new_srgb(), TransformOptions::default());
        self.apply(&*self.0.create_transform_8bit(self.layout()?, &srgb, Layout::Rgba, options)?, rgba)
    }

    pub fn apply_to_words(&self, rgba: &mut [u16]) -> Result<(), CmsError> {
        let (srgb, options) = (ColorProfile::new_srgb(), TransformOptions::default());
        self.apply(&*self.0.create_transform_16bit(self.layout()?, &srgb, Layout::Rgba, options)?, rgba)
    }

    fn apply<T: Copy + Default>(&self, to_srgb: &dyn TransformExecutor<T>, rgba: &mut [T]) -> Result<(), CmsError> {
        rgba.chunks_mut(4 * STRETCH).try_for_each(|pixels| {
            let grey = || pixels.chunks(4).flat_map(|pixel| [pixel[0], pixel[3]]).collect();
            let source: Vec<T> = if self.is_grey() { grey() } else { pixels.to_vec() };
            to_srgb.transform(&source, pixels)
        })
    }
}
