//! The frame ring, and the traits of the devices that serve it.
