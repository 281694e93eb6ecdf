//! A child process's CPU time and memory. It reads `/proc`, so it needs Linux.

use std::fs;
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use crate::Result;

/// A child that is killed when dropped.
pub struct Process(Child);

impl Process {
    pub fn start(mut command: Command) -> Result<Self> {
        Ok(Self(command.stdin(Stdio::null()).stdout(Stdio::null()).spawn()?))
    }

    /// User and system time so far, in seconds. It can be read until the child is waited for.
    pub fn cpu(&self) -> Result<f64> {
        let stat = fs::read_to_string(format!("/proc/{}/stat", self.0.id()))?;
        let ticks = stat.rsplit(')').next().unwrap_or_default().split_whitespace().skip(11).take(2);
        Ok(ticks.map(str::parse::<f64>).sum::<std::result::Result<f64, _>>()? / 100.0)
    }

    /// The peak so far, in MiB; `None` once it has ended.
    pub fn memory(&self) -> Option<f64> {
        let status = fs::read_to_string(format!("/proc/{}/status", self.0.id())).ok()?;
        let peak = status.lines().find_map(|line| line.strip_prefix("VmHWM:"))?;
        Some(peak.trim_end_matches("kB").trim().parse::<f64>().ok()? / 1024.0)
    }

    /// Waits for it to succeed. Gives its CPU-seconds and its peak memory.
    pub fn finish(mut self) -> Result<(f64, f64)> {
        let mut memory = 0.0;
        while let Some(peak) = self.memory() {
            memory = peak;
            std::thread::sleep(Duration::from_millis(10));
        }
        let (cpu, status) = (self.cpu()?, self.0.wait()?);
        if status.success() {
            Ok((cpu, memory))
        } else {
            Err(format!("a command ended with {status}").into())
        }
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}
