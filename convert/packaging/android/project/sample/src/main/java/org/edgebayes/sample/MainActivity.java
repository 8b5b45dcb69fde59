package org.edgebayes.sample;

import android.app.Activity;
import android.content.Intent;
import android.graphics.Bitmap;
import android.graphics.Color;
import android.net.Uri;
import android.os.Bundle;
import android.view.View;
import android.widget.AdapterView;
import android.widget.ArrayAdapter;
import android.widget.Button;
import android.widget.ImageView;
import android.widget.LinearLayout;
import android.widget.Spinner;
import android.widget.TextView;
import java.io.File;
import java.io.FileOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import org.edgebayes.Classification;
import org.edgebayes.Classifier;
import org.edgebayes.Photo;
import org.edgebayes.Segmentation;
import org.edgebayes.Segmenter;
import org.edgebayes.Verdict;
import org.edgebayes.android.Models;
import org.edgebayes.android.Photos;

/** Choose a site, pick a photo, and see the result. */
public final class MainActivity extends Activity {
    private final ExecutorService worker = Executors.newSingleThreadExecutor();
    private Segmenter segmenter;
    private Classifier classifier;
    private Photo latest; // Only the worker touches it.
    private TextView text;
    private ImageView picture;
    private Spinner site;

    @Override
    protected void onCreate(Bundle saved) {
        super.onCreate(saved);
        text = new TextView(this);
        text.setTextSize(22);
        text.setTextColor(Color.BLACK);
        text.setText("A research tool, not a medical device.");
        picture = new ImageView(this);
        site = new Spinner(this);
        ArrayAdapter<String> sites = new ArrayAdapter<>(this, android.R.layout.simple_list_item_1);
        sites.add("Site not given");
        site.setAdapter(sites);
        site.setOnItemSelectedListener(new AdapterView.OnItemSelectedListener() {
            @Override
            public void onItemSelected(AdapterView<?> parent, View view, int position, long id) {
                if (!worker.isShutdown()) {
                    update();
                }
            }

            @Override
            public void onNothingSelected(AdapterView<?> parent) {}
        });
        Button pick = new Button(this);
        pick.setText("Pick photo");
        pick.setOnClickListener(view -> startActivityForResult(new Intent(Intent.ACTION_GET_CONTENT).setType("image/*"), 0));

        LinearLayout screen = new LinearLayout(this);
        screen.setOrientation(LinearLayout.VERTICAL);
        screen.setFitsSystemWindows(true);
        screen.addView(text);
        screen.addView(picture, new LinearLayout.LayoutParams(LinearLayout.LayoutParams.MATCH_PARENT, 0, 1));
        screen.addView(site);
        screen.addView(pick);
        setContentView(screen);

        inBackground(() -> {
            if (Models.has(this, Models.SEGMENTER)) {
                segmenter = Models.segmenter(this);
            }
            if (Models.has(this, Models.CLASSIFIER)) {
                classifier = Models.classifier(this);
                runOnUiThread(() -> sites.addAll(classifier.getSites()));
            }
        });
    }

    @Override
    protected void onActivityResult(int request, int outcome, Intent data) {
        if (outcome == RESULT_OK) {
            show("Working", null);
            inBackground(() -> {
                latest = null; // A file that cannot be read must not bring the last result back.
                latest = read(data.getData());
            });
            update();
        }
    }

    private void update() {
        String chosen = site.getSelectedItemPosition() > 0 ? (String) site.getSelectedItem() : null;
        inBackground(() -> {
            if (latest != null) {
                check(latest, chosen);
            }
        });
    }

    @Override
    protected void onDestroy() {
        inBackground(() -> {
            if (segmenter != null) {
                segmenter.close();
            }
            if (classifier != null) {
                classifier.close();
            }
        });
        worker.shutdown();
        super.onDestroy();
    }

    private void check(Photo photo, String chosenSite) {
        Segmentation outline = segmenter == null ? null : segmenter.predict(photo);
        Classification type = classifier == null ? null : classifier.predict(photo, chosenSite);
        Verdict unfit = outline != null && outline.isUnfit() ? outline : type != null && type.isUnfit() ? type : null;
        StringBuilder words = new StringBuilder(unfit == null ? "" : "RETAKE THE PHOTO: " + unfit.getReasons() + "\n");
        int[] pixels = photo.pixels();
        if (unfit == null && outline != null) {
            words.append(describe(outline, draw(outline, pixels) ? "Lesion outlined; stripes are unsure" : "No lesion outlined"));
        }
        if (unfit == null && type != null) {
            String possible = "Possible types" + (chosenSite == null ? "" : " at " + chosenSite) + ": " + type.getLabelSet();
            words.append(describe(type, type.isTypeWithheld() ? "No type is named until the site is checked" : possible));
        }
        if ((segmenter != null && segmenter.isSynthetic()) || (classifier != null && classifier.isSynthetic())) {
            words.append("Model trained on synthetic photos");
        }
        show(words.toString(), Bitmap.createBitmap(pixels, photo.getWidth(), photo.getHeight(), Bitmap.Config.ARGB_8888));
    }

    private static String describe(Verdict verdict, String finding) {
        return (verdict.needsReview() ? "A CLINICIAN MUST LOOK: " + verdict.getReasons() + "\n" : "") + finding + "\n";
    }

    /** Returns whether anything is outlined. */
    private static boolean draw(Segmentation outline, int[] pixels) {
        boolean[] mask = outline.mask();
        float[] uncertainty = outline.uncertainty();
        int width = outline.getWidth();
        boolean found = false;
        for (int at = 0; at < mask.length; at++) {
            found |= mask[at];
            if (mask[at] != mask[Math.max(at - 3, at - at % width)] || (at >= 3 * width && mask[at] != mask[at - 3 * width])) {
                pixels[at] = Color.WHITE;
            } else if (uncertainty[at] > 0.1 && (at % width + at / width) % 10 < 4) {
                pixels[at] = Color.YELLOW;
            }
        }
        return found;
    }

    private Photo read(Uri uri) throws IOException {
        File copy = File.createTempFile("photo", null, getCacheDir());
        try (InputStream in = getContentResolver().openInputStream(uri); OutputStream out = new FileOutputStream(copy)) {
            byte[] block = new byte[1 << 16];
            for (int count; (count = in.read(block)) > 0; ) {
                out.write(block, 0, count);
            }
            return Photos.read(copy, Math.max(segmenter == null ? 0 : segmenter.getSize(), classifier == null ? 0 : classifier.getSize()));
        } finally {
            copy.delete();
        }
    }

    private void show(String words, Bitmap bitmap) {
        runOnUiThread(() -> {
            text.setText(words);
            picture.setImageBitmap(bitmap);
        });
    }

    private void inBackground(Job job) {
        worker.execute(() -> {
            try {
                job.run();
            } catch (IOException error) {
                show(error.getMessage(), null);
            }
        });
    }

    private interface Job {
        void run() throws IOException;
    }
}
