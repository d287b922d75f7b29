//! What the camera and the grabber see, and so what the outputs expect.

use std::rc::Rc;

use super::pattern;
use crate::rule::{Broken, Checked};

#[derive(Clone, Debug, Default)]
pub enum Scene {
    #[default]
    Counter,
    /// Raw frames, played over and over.
    File(Rc<[u8]>),
}

impl Scene {
    /// A file has no frame size of its own, so it can be judged only as a source starts.
    pub fn check_frame_size(&self, len: usize) -> Checked {
        match self {
            Self::File(file) if file.is_empty() || !file.len().is_multiple_of(len) => {
                Err(Broken::input(format!(
                    "the camera's file has {} bytes, but must hold one or more whole frames of {len} bytes",
                    file.len()
                )))
            }
            _ => Ok(()),
        }
    }

    pub fn frame(&self, number: u64, len: usize) -> Vec<u8> {
        match self {
            Self::Counter => pattern::frame(number, len),
            Self::File(file) => {
                let index = number % (file.len() / len) as u64;
                file[index as usize * len..][..len].to_vec()
            }
        }
    }

    /// Whether `data` is a whole frame from `earliest` on, which then becomes the one after it.
    /// Each of a file's frames comes round again, so any of them may follow a loss.
    pub fn follows(&self, data: &[u8], earliest: &mut u64) -> bool {
        let Self::File(file) = self else {
            return pattern::follows(data, earliest);
        };
        let frames = (file.len() / data.len()) as u64;
        let number = (*earliest..*earliest + frames)
            .find(|number| file[(number % frames) as usize * data.len()..].starts_with(data));
        number.inspect(|number| *earliest = number + 1).is_some()
    }
}
