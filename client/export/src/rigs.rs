//! Finds the nodes that clips and skins name, by the rules of the protocol. A node is an entity's place in its list.

use std::collections::HashMap;

use oriel_proto::v1;

pub(crate) struct Rigs<'a> {
    parents: Vec<Option<usize>>,
    /// The root of each node's rig.
    roots: Vec<Option<usize>>,
    /// The nodes that have an animation target, by their rig's root and that target.
    named: HashMap<(usize, &'a str), Vec<usize>>,
    /// For a node and an animation target, the node of the lowest id that has the target at or below it, in its rig.
    lowest: HashMap<(usize, &'a str), usize>,
    /// The roots of the rigs that play or offer each clip.
    players: HashMap<&'a str, Vec<usize>>,
}

impl<'a> Rigs<'a> {
    /// `entities` has parents first. It takes time for each animation target times its depth in its rig.
    pub fn new(entities: &[&'a v1::Entity]) -> Self {
        let places: HashMap<&str, usize> =
            entities.iter().enumerate().map(|(node, own)| (own.id.as_str(), node)).collect();
        let parents = entities.iter().map(|entity| places.get(entity.parent()).copied()).collect();
        let mut rigs =
            Self { parents, roots: Vec::new(), named: HashMap::new(), lowest: HashMap::new(), players: HashMap::new() };
        for (node, &entity) in entities.iter().enumerate() {
            let root = entity.animation.as_ref().map(|_| node).or_else(|| rigs.roots[rigs.parents[node]?]);
            rigs.roots.push(root);
            for clip in entity.animation.iter().flat_map(|own| own.clips.iter().chain([&own.clip])) {
                let players = rigs.players.entry(clip).or_default();
                players.extend((players.last() != Some(&node)).then_some(node));
            }
            let Some((root, target)) = root.zip(entity.animation_target.as_deref()).filter(|own| !own.1.is_empty())
            else {
                continue;
            };
            rigs.named.entry((root, target)).or_default().push(node);
            for above in Vec::from_iter(rigs.lineage(node)) {
                let lowest = rigs.lowest.entry((above, target)).or_insert(node);
                if entity.id < entities[*lowest].id {
                    *lowest = node;
                }
            }
        }
        rigs
    }

    /// The nodes from this one up to the root of its rig. There are none if it is in no rig.
    fn lineage(&self, node: usize) -> impl Iterator<Item = usize> {
        let root = self.roots[node];
        std::iter::successors(root.map(|_| node), move |&node| self.parents[node].filter(|_| Some(node) != root))
    }

    pub fn is_in_rig(&self, node: usize) -> bool {
        self.roots[node].is_some()
    }

    /// The node that a joint of this node's mesh follows.
    pub fn joint(&self, node: usize, target: &str) -> Option<usize> {
        self.lineage(node).find_map(|above| self.lowest.get(&(above, target)).copied())
    }

    /// The nodes that a channel of a clip changes, in every rig that plays or offers the clip.
    pub fn driven(&self, clip: &str, target: &str) -> Vec<usize> {
        let roots = self.players.get(clip).into_iter().flatten().copied();
        match target {
            "" => roots.collect(),
            _ => roots.filter_map(|root| self.named.get(&(root, target))).flatten().copied().collect(),
        }
    }
}
