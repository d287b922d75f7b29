//! What every source offers.

use ring::FrameSource;
use ring::handshake::SourceHandshake;

use super::marks::Marked;
use crate::devices::{Endpoint, Frames, Setup};
use crate::error::Error;
use crate::route::Path;

pub type Producer = Box<dyn FrameSource<Error = Error>>;

/// With what shows whether it has written its first frames, if anything does.
pub type Attached = (Producer, Option<Marked>);

/// The description of a source. It may be set up more than once, as `auto` tries its routes.
pub trait Source: Send {
    /// Sets it up, stopped, for the CPU to have it fill these `frames`.
    fn attach(
        &self,
        _setup: &mut Setup,
        _path: &dyn Path,
        _frames: &Frames,
    ) -> Result<Attached, Error> {
        Err(Error::Unsupported("only the GPU can drive this source"))
    }

    /// Sets it up, stopped, for the GPU to drive.
    fn handshake(
        &self,
        setup: &mut Setup,
        path: &dyn Path,
    ) -> Result<(SourceHandshake, Box<dyn Endpoint>), Error>;
}
