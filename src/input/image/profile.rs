//! Colour profiles: from the colours of a file to sRGB.

use moxcms::{CmsError, ColorProfile, DataColorSpace, Layout, TransformExecutor, TransformOptions};

/// This many pixels are converted at a time.
const STRETCH: usize = 4096;

fn unusable(cause: CmsError) -> String {
    format!("its colour profile cannot be used ({cause}), so its colours are taken as they are")
}

/// The profile in these bytes, if it is for CMYK.
pub fn for_inks(icc: &[u8]) -> Option<ColorProfile> {
    ColorProfile::new_from_slice(icc).ok().filter(|profile| profile.color_space == DataColorSpace::Cmyk)
}

/// The colours that inks give in print, three bytes a pixel.
pub fn printed(inks: &[u8], icc: &[u8], notes: &mut Vec<String>) -> Option<Vec<u8>> {
    let mut colors = vec![0; inks.len() / 4 * 3];
    let srgb = ColorProfile::new_srgb();
    let to_srgb = for_inks(icc)?.create_transform_8bit(Layout::Rgba, &srgb, Layout::Rgb, TransformOptions::default());
    let done = to_srgb.and_then(|to_srgb| to_srgb.transform(inks, &mut colors));
    done.map_err(|cause| notes.push(unusable(cause))).ok().map(|()| colors)
}

/// The colour profile of an RGB or a grey image.
pub struct Profile(ColorProfile);

impl Profile {
    /// Returns `None` for a profile that is sRGB but for rounding, so that a tagged file equals an untagged one.
    pub fn of(icc: &[u8], notes: &mut Vec<String>) -> Option<Self> {
        let profile = ColorProfile::new_from_slice(icc).map(Self);
        let tried = profile.and_then(|profile| Ok(profile.differs_from_srgb()?.then_some(profile)));
        tried.map_err(|cause| notes.push(unusable(cause))).ok().flatten()
    }

    /// Tries the profile on a grid of 6 x 6 x 6 colours, or on the greys of those levels.
    fn differs_from_srgb(&self) -> Result<bool, CmsError> {
        const LEVELS: [u8; 6] = [0, 32, 80, 128, 192, 255];
        let levels = |n: usize| if self.is_grey() { [n % 6; 4] } else { [n % 6, n / 6 % 6, n / 36, 5] };
        let trial: Vec<_> = (0..216).flat_map(levels).map(|level| LEVELS[level]).collect();
        let mut converted = trial.clone();
        self.apply_to_bytes(&mut converted)?;
        Ok(trial.iter().zip(converted).any(|(before, after)| before.abs_diff(after) > 2))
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
        let srgb = ColorProfile::new_srgb();
        self.apply(&*self.0.create_transform_8bit(self.layout()?, &srgb, Layout::Rgba, Default::default())?, rgba)
    }

    pub fn apply_to_words(&self, rgba: &mut [u16]) -> Result<(), CmsError> {
        let srgb = ColorProfile::new_srgb();
        self.apply(&*self.0.create_transform_16bit(self.layout()?, &srgb, Layout::Rgba, Default::default())?, rgba)
    }

    fn apply<T: Copy + Default>(&self, to_srgb: &dyn TransformExecutor<T>, rgba: &mut [T]) -> Result<(), CmsError> {
        rgba.chunks_mut(4 * STRETCH).try_for_each(|pixels| {
            let grey = || pixels.chunks(4).flat_map(|pixel| [pixel[0], pixel[3]]).collect();
            let source: Vec<T> = if self.is_grey() { grey() } else { pixels.to_vec() };
            to_srgb.transform(&source, pixels)
        })
    }
}
