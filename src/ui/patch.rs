//! The difference between two lists of parts, as `page.js` applies it.

use std::collections::HashMap;

use serde::Serialize;

use crate::transcript::html::HtmlPart;

#[derive(Serialize)]
pub struct Patch<'a> {
    /// The ids of the parts to remove. `None` stands for all that `parts` does not name.
    gone: Option<Vec<&'a str>>,
    /// Each part that is new, changed or moved, in order: its id, the id of the part before it, and its HTML.
    parts: Vec<(&'a str, Option<&'a str>, &'a str)>,
}

impl<'a> Patch<'a> {
    /// `old` is `None` when nothing is known of what the page holds.
    pub fn between(old: Option<&'a [HtmlPart]>, new: &'a [HtmlPart]) -> Self {
        let held = old.unwrap_or_default();
        let in_place = held.iter().zip(new).take_while(|(old, new)| old.id == new.id).count();
        let mut unplaced: HashMap<&str, usize> =
            new.iter().enumerate().skip(in_place).map(|(index, part)| (&*part.id, index)).collect();
        let (mut gone, mut is_right, mut last) = (Vec::new(), vec![false; new.len()], 0);
        for (index, part) in held.iter().enumerate() {
            match if index < in_place { Some(index) } else { unplaced.remove(&*part.id) } {
                None => gone.push(&*part.id),
                // Parts that have kept their order stay where they are, and the others are put between them.
                Some(index) if index >= last => {
                    (is_right[index], last) = (new[index].hash == part.hash, index)
                }
                Some(_) => {}
            }
        }
        let parts = (0..new.len()).filter(|index| !is_right[*index]).map(|index| {
            (&*new[index].id, index.checked_sub(1).map(|before| &*new[before].id), &*new[index].html)
        });
        Self { gone: old.map(|_| gone), parts: parts.collect() }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn part(id: u32, version: u32) -> HtmlPart {
        HtmlPart { id: id.to_string().into(), html: version.to_string().into(), hash: version.into() }
    }

    #[test]
    fn a_patch_turns_any_list_into_any_other() {
        let mut draw = fastrand::Rng::with_seed(1);
        for _ in 0..2000 {
            let [old, new] = [(); 2].map(|()| {
                let mut parts = Vec::from_iter((0..6).map(|id| part(id, draw.u32(..2))));
                draw.shuffle(&mut parts);
                parts.split_off(draw.usize(..=6))
            });
            let shown = |parts: &[HtmlPart]| {
                Vec::from_iter(parts.iter().map(|part| (part.id.to_string(), part.html.to_string())))
            };
            let (patch, mut page) = (Patch::between(Some(&old), &new), shown(&old));
            page.retain(|(id, _)| !patch.gone.as_ref().unwrap().contains(&id.as_str()));
            for (id, before, html) in patch.parts {
                page.retain(|(other, _)| other != id);
                let place =
                    before.map_or(0, |before| page.iter().position(|(id, _)| id == before).unwrap() + 1);
                page.insert(place, (id.into(), html.into()));
            }
            assert_eq!(page, shown(&new));
        }
    }

    #[test]
    fn a_part_added_near_the_top_is_all_that_is_sent() {
        let old = Vec::from_iter((0..100).map(|id| part(id, 0)));
        let mut new = old.clone();
        new.insert(1, part(100, 0));
        assert_eq!(Patch::between(Some(&old), &new).parts, [("100", Some("0"), "0")]);
    }
}
