//! Entities in id order under each term that queries look them up by.

use std::collections::BTreeSet;
use std::ops::Bound;
use std::sync::Arc;

use foldhash::HashMap;

use crate::Entity;

#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) enum Term {
    Any,
    Parent(Option<Arc<str>>),
    Mesh(Arc<str>),
    LinkedRoom(Arc<str>),
    /// Only rare components are indexed, since a common one narrows a search too little to be worth its memory.
    Component(&'static str),
}

#[derive(Default)]
pub(super) struct Index(HashMap<Term, BTreeSet<Arc<str>>>);

fn terms(entity: &Entity) -> impl Iterator<Item = Term> {
    let mesh = entity.instance().map(|instance| Term::Mesh(instance.mesh().into()));
    let linked_room =
        entity.portal().and_then(|portal| portal.linked_room.as_deref()).map(|id| Term::LinkedRoom(id.into()));
    [Term::Any, Term::Parent(entity.parent().cloned())]
        .into_iter()
        .chain(mesh)
        .chain(linked_room)
        .chain(entity.rare_components().map(Term::Component))
}

impl Index {
    pub fn replace(&mut self, old: Option<&Entity>, new: Option<&Entity>) {
        if old.zip(new).is_some_and(|(old, new)| terms(old).eq(terms(new))) {
            return;
        }
        if let Some(old) = old {
            for term in terms(old) {
                if self.0.get_mut(&term).is_some_and(|ids| ids.remove(&old.id) && ids.is_empty()) {
                    self.0.remove(&term);
                }
            }
        }
        if let Some(new) = new {
            terms(new).for_each(|term| _ = self.0.entry(term).or_default().insert(new.id.clone()));
        }
    }

    pub fn count(&self, term: &Term) -> usize {
        self.0.get(term).map_or(0, BTreeSet::len)
    }

    /// The ids under a term that come after `id`, in order.
    pub fn after<'a>(&'a self, term: &Term, id: &str) -> impl Iterator<Item = &'a Arc<str>> + use<'a> {
        self.0.get(term).map(|ids| ids.range::<str, _>((Bound::Excluded(id), Bound::Unbounded))).unwrap_or_default()
    }
}

impl<'a> FromIterator<&'a Entity> for Index {
    /// Sets are built far faster from all their members at once.
    fn from_iter<T: IntoIterator<Item = &'a Entity>>(entities: T) -> Self {
        let mut lists: HashMap<Term, Vec<Arc<str>>> = HashMap::default();
        for entity in entities {
            terms(entity).for_each(|term| lists.entry(term).or_default().push(entity.id.clone()));
        }
        Self(lists.into_iter().map(|(term, ids)| (term, ids.into_iter().collect())).collect())
    }
}
