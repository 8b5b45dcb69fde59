package org.edgebayes;

import java.util.ArrayList;
import java.util.List;
import java.util.Map;

/** Whether a person must look. */
public abstract class Verdict {
    final Map<String, float[]> outputs;
    final Model model;

    Verdict(Map<String, float[]> outputs, Model model) {
        this.outputs = outputs;
        this.model = model;
    }

    public final boolean needsReview() {
        return outputs.get("needs_review")[0] > 0;
    }

    /** Returns whether the photo itself is at fault, and must be taken again. */
    public final boolean isUnfit() {
        return outputs.get("unfit")[0] > 0;
    }

    /** Returns how good this result is expected to be, from 0 to 1. */
    public final float getConfidence() {
        return outputs.get("confidence")[0];
    }

    /** Returns why a person must look, in plain words. */
    public List<String> getReasons() {
        List<String> all = model.list("reasons");
        List<String> given = new ArrayList<>();
        for (int place = 0; place < all.size(); place++) {
            if (outputs.get("reasons")[place] > 0) {
                given.add(all.get(place));
            }
        }
        return given;
    }
}
