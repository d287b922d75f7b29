//! What every sink offers.

use ring::handshake::SinkHandshake;
use ring::{FrameSink, RingAt};

use crate::devices::{Endpoint, Frames, Setup};
use crate::error::Error;
use crate::route::Path;

pub type Consumer = Box<dyn FrameSink<Error = Error>>;

/// The description of a sink. It may be set up more than once, as `auto` tries its routes.
pub trait Sink: Send {
    /// Sets it up, stopped, for the CPU to give it these `frames`.
    fn attach(
        &self,
        _setup: &mut Setup,
        _path: &dyn Path,
        _frames: &Frames,
    ) -> Result<Consumer, Error> {
        Err(Error::Unsupported("only the GPU can drive this sink"))
    }

    /// Sets it up, stopped, for the GPU to give it the frames of `output`.
    fn handshake(
        &self,
        _setup: &mut Setup,
        _path: &dyn Path,
        _output: RingAt,
    ) -> Result<(SinkHandshake, Box<dyn Endpoint>), Error> {
        Err(Error::Unsupported("only the CPU can drive this sink"))
    }
}
