//! Kafka's framing: four bytes of length, then that many bytes.

use std::io;

use bytes::{BufMut, Bytes};
use tokio::io::{AsyncRead, AsyncReadExt};

/// Reads one frame, without its length. Gives `None` if the peer closed the connection between frames.
///
/// A frame that claims more than `limit` bytes is refused before any of it is read.
pub async fn read_frame(reader: &mut (impl AsyncRead + Unpin), limit: usize) -> io::Result<Option<Bytes>> {
    let size = match reader.read_u32().await {
        Ok(size) => size as usize,
        Err(error) if error.kind() == io::ErrorKind::UnexpectedEof => return Ok(None),
        Err(error) => return Err(error),
    };
    if size > limit {
        let cause = format!("a frame claims {size} bytes, above the limit of {limit}");
        return Err(io::Error::new(io::ErrorKind::InvalidData, cause));
    }
    let mut frame = Vec::with_capacity(size).limit(size);
    while frame.has_remaining_mut() {
        if reader.read_buf(&mut frame).await? == 0 {
            return Err(io::Error::new(io::ErrorKind::UnexpectedEof, "the connection closed inside a frame"));
        }
    }
    Ok(Some(frame.into_inner().into()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn frames_are_read_one_at_a_time_until_the_peer_closes() {
        let mut input: &[u8] = b"\0\0\0\x02ab\0\0\0\x01c";
        assert_eq!(read_frame(&mut input, 8).await.unwrap().unwrap(), "ab");
        assert_eq!(read_frame(&mut input, 8).await.unwrap().unwrap(), "c");
        assert_eq!(read_frame(&mut input, 8).await.unwrap(), None);
    }

    #[tokio::test]
    async fn oversized_and_cut_frames_are_errors() {
        let kind = async |mut input: &[u8]| read_frame(&mut input, 8).await.unwrap_err().kind();
        assert_eq!(kind(b"\xff\xff\xff\xff").await, io::ErrorKind::InvalidData);
        assert_eq!(kind(b"\0\0\0\x05ab").await, io::ErrorKind::UnexpectedEof);
    }
}
