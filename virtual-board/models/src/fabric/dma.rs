//! The one way for a card to reach the bus. Everything here takes time.

use std::cell::{Cell, RefCell};
use std::collections::VecDeque;
use std::rc::Rc;

use futures::channel::oneshot;

use super::link::{Arrival, Direction, Train};
use super::route::{Path, Target};
use super::topology::ROOT;
use super::{Fabric, Node};
use crate::pieces;
use crate::rule::{Checked, require};
use crate::sim::{Nanos, Signal};

/// No packet crosses a 4 KiB boundary; those in between travel as one train.
const TRAIN: u64 = 4096;
/// Stands for flow-control credits.
const WRITES_IN_FLIGHT: usize = 2;
/// Stands for tags.
const READS_IN_FLIGHT: usize = 8;
/// From a read's arrival to its first completion.
const MEMORY_DELAY: Nanos = 300;
/// With relaxed ordering, writes of more than two double words wait so long for later ones to pass.
const OVERTAKEN: (usize, Nanos) = (16, 50_000);
/// PCIe's longest default.
const COMPLETION_TIMEOUT: Nanos = 50_000_000;

/// What one function has on the wire.
#[derive(Default)]
pub struct InFlight {
    /// By serial number.
    writes: RefCell<VecDeque<(u64, Target, Vec<u8>)>>,
    writes_sent: Cell<u64>,
    pub reads: Cell<usize>,
    changed: Signal,
}

impl InFlight {
    pub fn is_busy(&self) -> bool {
        self.reads.get() > 0 || !self.writes.borrow().is_empty()
    }
}

/// A function's bus master.
#[derive(Clone)]
pub struct Dma {
    pub fabric: Rc<Fabric>,
    pub node: Node,
}

impl Dma {
    fn in_flight(&self) -> &InFlight {
        &self.fabric.functions[self.node].in_flight
    }

    pub fn is_master(&self) -> bool {
        self.fabric.config(self.node).is_master()
    }

    /// Sends a write. As on a real bus, nothing says when it has arrived.
    pub fn post(&self, address: u64, data: &[u8]) -> Checked {
        for (address, part) in pieces(address, data.len(), TRAIN) {
            let (path, target) = self.fabric.route(self.node, address, part.len())?;
            let is_lost = self.fabric.options.lost_peer_writes == Some(part.len() as u64);
            if is_lost && matches!(target, Target::Bar { .. }) {
                continue;
            }
            let train = self.fabric.train(
                self.node,
                &path.receivers,
                part.len(),
                usize::MAX,
                Train::overhead_at(address),
            )?;
            let gets_through = !matches!(target, Target::Refused);
            if gets_through && !self.is_master() {
                self.fabric.runaway_writes.add(1);
            }
            let serial = self
                .in_flight()
                .writes_sent
                .replace(self.in_flight().writes_sent.get() + 1);
            // An MSI never has the attribute. amdgpu works with it on, so its own memory is spared.
            let is_relaxed = self.fabric.config(self.node).relaxes_ordering()
                && !matches!(target, Target::Ccsr(_));
            let is_overtaken = is_relaxed
                && part.len() > OVERTAKEN.0
                && (matches!(target, Target::Bar { .. })
                    || self.fabric.order.in_pool(target, part.len()).is_some());
            self.fabric.count_overlap();
            self.in_flight()
                .writes
                .borrow_mut()
                .push_back((serial, target, data[part].to_vec()));
            let Self { fabric, node } = self.clone();
            self.fabric.sim.launch(async move {
                fabric.linger(target).await;
                fabric.travel(path.hops.into_iter(), train).await;
                if is_overtaken {
                    fabric.sim.sleep(OVERTAKEN.1).await;
                }
                fabric.deliver_writes(node, |other, to| {
                    other == serial || (other < serial && to.is_beside(target) && !is_relaxed)
                })
            });
        }
        Ok(())
    }

    /// Sends writes no faster than the bus takes them.
    pub async fn write(&self, address: u64, data: &[u8]) -> Checked {
        for (address, part) in pieces(address, data.len(), TRAIN) {
            self.in_flight()
                .changed
                .until(|| self.in_flight().writes.borrow().len() < WRITES_IN_FLIGHT)
                .await;
            self.post(address, &data[part])?;
        }
        Ok(())
    }

    /// For a requester that notices no failure, and takes all ones instead.
    pub async fn read(&self, address: u64, len: usize) -> Checked<Vec<u8>> {
        let data = self.try_read(address, len).await?;
        Ok(data.unwrap_or_else(|| vec![0xff; len]))
    }

    pub async fn try_read(&self, address: u64, len: usize) -> Checked<Option<Vec<u8>>> {
        let mut answers = Vec::new();
        for (address, part) in pieces(address, len, TRAIN) {
            self.in_flight()
                .changed
                .until(|| self.in_flight().reads.get() < READS_IN_FLIGHT)
                .await;
            answers.push(self.request(address, part.len())?);
        }
        let mut data = Vec::with_capacity(len);
        for answer in answers {
            match answer.await {
                Ok(Some(part)) => data.extend_from_slice(&part),
                Ok(None) => return Ok(None),
                // The read broke a rule, so the run is over.
                Err(oneshot::Canceled) => std::future::pending().await,
            }
        }
        Ok(Some(data))
    }

    /// Looks at memory in no time, for a check that the silicon would not make.
    pub fn peek(&self, address: u64, len: usize) -> Checked<Vec<u8>> {
        let (_, target) = self.fabric.route(self.node, address, len)?;
        let data = self.fabric.read_target(target, len)?;
        Ok(data.unwrap_or_else(|| vec![0xff; len]))
    }

    /// The same, across pages.
    pub fn peek_all(&self, address: u64, len: usize) -> Checked<Vec<u8>> {
        let parts = pieces(address, len, TRAIN).map(|(at, part)| self.peek(at, part.len()));
        Ok(parts.collect::<Checked<Vec<_>>>()?.concat())
    }

    fn request(&self, address: u64, len: usize) -> Checked<oneshot::Receiver<Option<Vec<u8>>>> {
        let Self { fabric, node } = self.clone();
        let (
            Path {
                hops,
                mut receivers,
                turning_port,
            },
            target,
        ) = fabric.route(node, address, len)?;
        let goes_astray =
            turning_port.is_some_and(|port| fabric.config(port).redirects_completions());
        require!(
            !goes_astray || fabric.acs_came_unasked.get(),
            "completion redirected",
            "ACS sends the answer to {}'s read at bus address {address:#x} to the root port, which does not turn it around",
            fabric.functions[node].name
        );
        let longest = fabric.config(node).read_request();
        let requests = Train {
            packets: len.div_ceil(longest),
            overhead: Train::overhead_at(address),
            payload: 0,
        };
        let completer = receivers.pop().unwrap_or(ROOT);
        receivers.push(node);
        let completions = fabric.train(completer, &receivers, len, longest, 20)?;

        fabric.count_overlap();
        self.in_flight().reads.update(|reads| reads + 1);
        let (answer, receiver) = oneshot::channel();
        let sent = self.in_flight().writes_sent.get();
        self.fabric.sim.launch(async move {
            fabric.linger(target).await;
            fabric.travel(hops.iter().copied(), requests).await;
            fabric.sim.sleep(MEMORY_DELAY).await;
            // A read passes no write, whatever the ordering.
            fabric.deliver_writes(node, |write, to| write < sent && to.is_beside(target))?;
            let who = fabric.functions[node].name;
            fabric.order.device_reads(node, who, target, len)?;
            let data = fabric.answer(
                (node, target),
                fabric.read_target(target, len)?,
                goes_astray,
            );
            if goes_astray {
                fabric.sim.sleep(COMPLETION_TIMEOUT).await;
            }
            fabric
                .travel(
                    hops.iter()
                        .rev()
                        .map(|&(port, direction)| (port, direction.reversed())),
                    completions,
                )
                .await;
            fabric.count_overlap();
            let in_flight = &fabric.functions[node].in_flight;
            in_flight.reads.update(|reads| reads - 1);
            in_flight.changed.notify();
            // An engine that was stopped no longer listens.
            let _ = answer.send(data);
            Ok(())
        });
        Ok(receiver)
    }
}

impl Target {
    /// Whether the same links lead to both, so that writes to them stay in order.
    fn is_beside(self, other: Self) -> bool {
        let node = |target| {
            if let Self::Bar { node, .. } = target {
                node
            } else {
                ROOT
            }
        };
        node(self) == node(other)
    }
}

impl Fabric {
    /// Cuts `len` bytes into the sender's packets, which no receiver on the way may find too long.
    fn train(
        &self,
        sender: Node,
        receivers: &[Node],
        len: usize,
        longest: usize,
        overhead: usize,
    ) -> Checked<Train> {
        let payload = self.config(sender).payload().min(longest).min(len);
        for &receiver in receivers {
            let limit = self.config(receiver).payload();
            require!(
                payload <= limit,
                "payload too large",
                "{} sends {payload} bytes in a packet, and {} takes {limit}",
                self.functions[sender].name,
                self.functions[receiver].name
            );
        }
        Ok(Train {
            packets: len.div_ceil(payload),
            overhead,
            payload: len,
        })
    }

    /// Nothing orders a request to a peer against one to the host, so it may be held up at will.
    async fn linger(&self, target: Target) {
        if let (Target::Bar { .. }, Some(delay)) = (target, self.options.peer_delay) {
            self.sim.sleep(delay).await;
        }
    }

    async fn travel(&self, hops: impl Iterator<Item = (Node, Direction)>, train: Train) {
        let mut arrival = Arrival {
            head: self.sim.now(),
            tail: self.sim.now(),
        };
        for (port, direction) in hops {
            self.sim.sleep_until(arrival.head).await;
            if let Some(link) = &self.functions[port].link {
                arrival = link.send(direction, train, arrival);
            }
        }
        self.sim.sleep_until(arrival.tail).await;
    }

    /// Lands those of `node`'s writes that have `arrived`, oldest first.
    pub(super) fn deliver_writes(
        &self,
        node: Node,
        arrived: impl Fn(u64, Target) -> bool,
    ) -> Checked {
        let function = &self.functions[node];
        self.count_overlap();
        let next = || {
            let mut writes = function.in_flight.writes.borrow_mut();
            let index = writes
                .iter()
                .position(|&(serial, target, _)| arrived(serial, target))?;
            writes.remove(index)
        };
        while let Some((_, target, data)) = next() {
            self.order
                .device_writes(node, function.name, target, data.len());
            self.write_target(function.name, target, &data)?;
            function.in_flight.changed.notify();
        }
        Ok(())
    }
}
