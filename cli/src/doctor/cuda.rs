//! The NVIDIA GPUs of this machine.

use gpu_cuda::{Device, Error as GpuError};
use serde_json::{Value, json};

use crate::outcome::Failure;

/// Unless CUDA `is_wanted`, a machine without it gets no mention of it.
pub fn add_gpus(text: &mut String, json: &mut Value, is_wanted: bool) -> Result<(), Failure> {
    let devices = match Device::all() {
        Ok(devices) => devices,
        Err(error) if is_wanted => return Err(Failure::run(error)),
        Err(GpuError::NoDriver) => return Ok(()),
        Err(error) => {
            *text += &format!("CUDA: {error}\n");
            return Ok(());
        }
    };
    let mut listed = Vec::new();
    for (index, it) in devices.iter().enumerate() {
        let is_chosen = index == 0 && it.obstacle().is_none();
        let verdict = match it.obstacle() {
            Some(why) => format!("cannot be used: it {why}"),
            None if is_chosen => "is the one for --gpu cuda".to_owned(),
            None => "is not chosen".to_owned(),
        };
        let rdma = match (it.rdma, it.rdma_is_ordered) {
            (false, _) => "no, so frames must come through host memory",
            (true, true) => "yes",
            (true, false) => "yes, but a running kernel may see a card's writes out of order",
        };
        let dma_buf = if it.dma_buf { "yes" } else { "no" };
        *text += &format!(
            "{} at {} {verdict}\n    GPUDirect RDMA: {rdma}\n    VRAM as a dma-buf: {dma_buf}\n",
            it.name, it.address
        );
        listed.push(json!({
            "name": it.name,
            "address": it.address,
            "chosen": is_chosen,
            "obstacle": it.obstacle(),
            "gpudirect_rdma": it.rdma,
            "rdma_writes_ordered": it.rdma_is_ordered,
            "dma_buf": it.dma_buf,
        }));
    }
    json["cuda"] = listed.into();
    Ok(())
}
