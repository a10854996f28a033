//! Logs of events: sparse rows in which a user may have the same item many times.

use super::sparse::Sparse;
use crate::exec::pieces;
use crate::{Exec, UNKNOWN};

/// For each event, the position of the latest event with its row and column. Among equal times,
/// and without `times`, that is the one which stands last.
pub fn latest_of_pairs(exec: Exec, events: Sparse, times: Option<&[f64]>, out: &mut [u32]) {
    const ROWS: usize = 1024;
    assert!(events.columns.len() < UNKNOWN as usize);
    let firsts = || (0..events.rows()).step_by(ROWS);
    let bounds = firsts().chain([events.rows()]).map(|row| events.starts[row]);
    // A hash table for each row, so that the work does not grow with the catalogue.
    exec.each_with(pieces(out, bounds).zip(firsts()), Vec::new, |table, (out, first)| {
        for row in first..events.rows().min(first + ROWS) {
            let span = events.span(row);
            let bits = (4 * span.len()).next_power_of_two().ilog2().clamp(1, 32);
            table.clear();
            table.resize(1 << bits, UNKNOWN);
            let out = &mut out[span.start - events.starts[first]..][..span.len()];
            for (at, slot_of_event) in span.zip(out.iter_mut()) {
                let item = events.columns[at];
                let mut slot = (item.wrapping_mul(0x9E37_79B1) >> (32 - bits)) as usize;
                while table[slot] != UNKNOWN && events.columns[table[slot] as usize] != item {
                    slot = (slot + 1) & (table.len() - 1);
                }
                let rival = table[slot] as usize;
                if table[slot] == UNKNOWN || times.is_none_or(|times| times[at] >= times[rival]) {
                    table[slot] = at as u32;
                }
                *slot_of_event = slot as u32;
            }
            out.iter_mut().for_each(|slot| *slot = table[*slot as usize]);
        }
    });
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::generated::for_seeds;

    #[test]
    fn each_event_points_at_the_latest_of_its_pair() {
        for_seeds(12, |exec, random| {
            let mut starts = vec![0];
            for _ in 0..random.pick(&[0, 3, 2100]) {
                starts.push(starts[starts.len() - 1] + random.integer(0..12));
            }
            let count = starts[starts.len() - 1];
            let columns: Vec<_> = (0..count).map(|_| (random.integer(0..6) << 9) as u32).collect();
            let times: Vec<_> = (0..count).map(|_| random.integer(0..3) as f64).collect();
            let events = Sparse { starts: &starts, columns: &columns, values: &[] };
            for times in [None, Some(&times[..])] {
                let mut found = vec![0; count];
                latest_of_pairs(exec, events, times, &mut found);
                for span in (0..events.rows()).map(|row| events.span(row)) {
                    for at in span.clone() {
                        let same = span.clone().filter(|&other| columns[other] == columns[at]);
                        let latest = same.max_by_key(|&other| times.map(|t| t[other] as u32));
                        assert_eq!(Some(found[at] as usize), latest);
                    }
                }
            }
        });
    }
}
