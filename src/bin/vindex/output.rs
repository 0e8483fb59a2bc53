//! Standard output. On a terminal, control characters are escaped.

use std::io::{self, BufWriter, IsTerminal, Stdout, Write};

use crate::console::printable;

pub struct Output {
    out: BufWriter<Stdout>,
    /// On a terminal, the unfinished line. It is escaped whole, since a write may end within a character.
    line: Option<Vec<u8>>,
}

impl Output {
    pub fn new() -> Self {
        Self { out: BufWriter::new(io::stdout()), line: io::stdout().is_terminal().then(Vec::new) }
    }

    fn write_line(&mut self) -> io::Result<()> {
        let Some(line) = self.line.as_mut().map(std::mem::take) else { return Ok(()) };
        let cells: Vec<_> = String::from_utf8_lossy(&line).split('\t').map(printable).collect();
        self.out.write_all(cells.join("\t").as_bytes())
    }
}

impl Write for Output {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let Some(line) = &mut self.line else { return self.out.write(bytes) };
        if bytes.starts_with(b"\n") {
            self.write_line()?;
            return self.out.write(b"\n");
        }
        line.write(bytes.split(|&byte| byte == b'\n').next().unwrap_or_default())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.write_line().and_then(|()| self.out.flush())
    }
}
