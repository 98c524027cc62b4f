# The report and the console carry their plotting library, so that they need no network.
find_file(LINSERVE_CHART_JS chart.min.js PATHS /usr/share/javascript/chart.js REQUIRED
          DOC "Chart.js 3, minified (Debian: libjs-chart.js)")
linserve_read_files(chart_js ${LINSERVE_CHART_JS})

set(charts_files page.js charts.js scale.js heat_map.js effects.js validation.js)
list(TRANSFORM charts_files PREPEND ${CMAKE_CURRENT_LIST_DIR}/)
linserve_read_files(charts_js ${charts_files})
linserve_read_files(charts_css ${CMAKE_CURRENT_LIST_DIR}/page.css)
