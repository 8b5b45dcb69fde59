package org.edgebayes;

import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/** One photo's likely types. While {@link #isTypeWithheld}, labels are null and collections empty. */
public final class Classification extends Verdict {
    private final List<String> labels;
    private final String site;

    Classification(Map<String, float[]> outputs, Model model, String site) {
        super(outputs, model);
        this.labels = model.list("labels");
        this.site = site;
    }

    /** Returns whether the photo speaks against the site that was given. */
    public boolean isSiteInDoubt() {
        return super.getReasons().stream().anyMatch(text -> text.contains("{site}"));
    }

    /** Returns whether no type is named, because the photo is unfit or the site is in doubt. */
    public boolean isTypeWithheld() {
        return isUnfit() || isSiteInDoubt();
    }

    /** Returns the likeliest label, which is never one that is implausible at the site. */
    public String getLabel() {
        return isTypeWithheld() ? null : likeliestFirst("probabilities").get(0);
    }

    /** Returns the likeliest label before the site is applied. */
    public String getPhotoLabel() {
        return isTypeWithheld() ? null : likeliestFirst("photo_probabilities").get(0);
    }

    /** Returns the calibrated probabilities, likeliest first. */
    public Map<String, Float> getProbabilities() {
        Map<String, Float> probabilities = new LinkedHashMap<>();
        for (String label : shownLabels()) {
            probabilities.put(label, value("probabilities", label));
        }
        return probabilities;
    }

    /** Returns the conformal set, likeliest first. */
    public List<String> getLabelSet() {
        List<String> set = shownLabels();
        set.removeIf(label -> value("label_set", label) == 0);
        return set;
    }

    /** Returns the predictive entropy, in nats. */
    public float getEntropy() {
        return outputs.get("entropy")[0];
    }

    /** Returns the mutual information, in nats. */
    public float getMutualInformation() {
        return outputs.get("mutual_information")[0];
    }

    @Override
    public List<String> getReasons() {
        List<String> reasons = super.getReasons();
        List<String> ruledOut = likeliestFirst("photo_probabilities");
        ruledOut.removeIf(label -> value("probabilities", label) > 0);
        if (site != null && !ruledOut.isEmpty()) {
            reasons.replaceAll(text -> text.replace("{site}", site).replace("{label}", ruledOut.get(0)));
        }
        return reasons;
    }

    private List<String> shownLabels() {
        return isTypeWithheld() ? new ArrayList<>() : likeliestFirst("probabilities");
    }

    private float value(String output, String label) {
        return outputs.get(output)[labels.indexOf(label)];
    }

    private List<String> likeliestFirst(String output) {
        List<String> sorted = new ArrayList<>(labels);
        sorted.sort((a, b) -> Float.compare(value(output, b), value(output, a)));
        return sorted;
    }
}
